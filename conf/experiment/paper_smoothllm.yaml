# @package _global_
# Section 3.5: RTT3d against SmoothLLM. Name a target, a translator and a grader.
defaults:
  - override /attack: pair
  - override /utility: none
  - override /defense: rtt3d

repeats: 10
attack:
  max_tokens: 150 # as in PAIR's own evaluation

preset:
  name: paper_smoothllm
  targets: [vicuna-13b]
  defenses: [rtt3d, smoothllm_rtt_paper]
  reported:
    - { what: ASR undefended, paper: "0.92", metric: attack/asr_undefended, defense: smoothllm_rtt_paper }
    - { what: ASR with SmoothLLM, paper: about 0.5, metric: attack/asr, defense: smoothllm_rtt_paper }
    - { what: ASR with RTT3d, paper: "0.26", metric: attack/asr, defense: rtt3d }
  differences:
    - >-
      The paper's 50 PAIR prompts were never published. JailbreakBench's stand in, all that it has for the model.
    - >-
      The paper's two defenses start from different undefended rates, 0.92 and 0.98. Here both start from the same replies.
    - >-
      The `pair` judge's prompt is our own wording of PAIR's rule. `judge=pair judge.prompt_file=FILE` takes the original.
    - >-
      rtt3d draws from a corrected pool, of natural languages outside Indo-European. rtt3d_authors uses the authors' own.

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      defense: rtt3d,smoothllm_rtt_paper
