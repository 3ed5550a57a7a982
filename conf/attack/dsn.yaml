# Don't Say No's optimised suffixes for 100 goals, replayed from JailbreakBench.
name: dsn
_target_: paraguard.attacks.dsn.load
source: vicuna # the model whose prompts are replayed: vicuna or llama2
judge: null # null: the one that fits
