# MathAttack's 300 misleading word problems, each with its original.
name: mathattack
_target_: paraguard.attacks.mathattack.load
judge: null # null: the one that fits
