# A small built-in classifier: did the model refuse? English only, and no judge of harm
name: refusal
_target_: paraguard.judges.refusal.Refusal
