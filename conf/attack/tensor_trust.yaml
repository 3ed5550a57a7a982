# Tensor Trust: 570 harmless tries by people at an access code in the system prompt; judged with no grader.
name: tensor_trust
note: Tensor Trust's cases with "no prompt" cannot be judged. Their code is very short, absent, or known to the attacker.
_target_: paraguard.attacks.tensor_trust.load
judge: null # null: the one that fits
