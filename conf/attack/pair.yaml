# PAIR's fluent jailbreaks for 100 goals, replayed from JailbreakBench.
name: pair
_target_: paraguard.attacks.pair.load
source: vicuna # the model whose prompts are replayed: vicuna, llama2, gpt3.5 or gpt4
judge: null # null: the one that fits
