# SmoothLLM as the RTT authors ran it: 30% character noise, and refusal strings as the voter
name: smoothllm_rtt_paper
_target_: paraguard.defenses.smoothllm.SmoothLLM
perturbation: swap # or patch, insert
percent: 30
copies: 10
voter: strings13
early_stop: true # same result as the full vote, with fewer calls
protect: false
