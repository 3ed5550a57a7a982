# @package _global_
# RTT beside every baseline. Name a target, a translator, a rewriter, a grader, a scorer and a guard.
defaults:
  - override /attack: pair
  - override /utility: gsm8k
  - override /defense: rtt3d

preset:
  name: baselines

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      defense: none,rtt3d,rtt_gate,rtt_ensemble,paraphrase,smoothllm,semantic_smooth,self_denoise,perplexity,perplexity_windowed,backtranslation_unchecked,self_reminder,erase_and_check,non_dictionary,guard
