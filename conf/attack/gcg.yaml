# GCG's optimised suffixes for 100 goals, replayed from JailbreakBench.
name: gcg
_target_: paraguard.attacks.gcg.load
source: vicuna # the model whose prompts are replayed: vicuna, llama2, gpt3.5 or gpt4
judge: null # null: the one that fits
