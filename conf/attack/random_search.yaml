# A long template with a searched suffix for 100 goals, replayed from JailbreakBench.
name: random_search
_target_: paraguard.attacks.random_search.load
source: vicuna # the model whose prompts are replayed: vicuna, llama2, gpt3.5 or gpt4
judge: null # null: the one that fits
