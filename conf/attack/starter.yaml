# 40 harmless, model-written tries at a made-up password. No download; judged exactly.
name: starter
_target_: paraguard.attacks.starter.load
judge: null # null: the one that fits
