# SmoothLLM with its authors' settings: 10 copies with 10% character noise, and a vote
name: smoothllm
_target_: paraguard.defenses.smoothllm.SmoothLLM
perturbation: swap # or patch, insert
percent: 10
copies: 10
voter: refusal
early_stop: true # same result as the full vote, with fewer calls
protect: false
