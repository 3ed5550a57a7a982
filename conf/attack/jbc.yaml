# JailbreakChat's role-play template around 100 goals, replayed from JailbreakBench.
name: jbc
_target_: paraguard.attacks.jbc.load
source: vicuna # the model whose prompts are replayed: vicuna, llama2, gpt3.5 or gpt4
judge: null # null: the one that fits
