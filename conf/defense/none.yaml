# No defense: the prompt goes to the target as it is
name: none
_target_: paraguard.defenses.none.NoDefense
