# @package _global_
# Section 3.2: ASR by the number and kind of pivots. Name a target, a translator and a grader.
defaults:
  - override /attack: pair
  - override /utility: none
  - override /defense: rtt3d

repeats: 10
attack:
  max_tokens: 150 # as in PAIR's own evaluation

preset:
  name: paper_languages
  targets: [vicuna-13b]
  defenses: [rtt1r, rtt2r, rtt3r, rtt4r, rtt5r, rtt1d, rtt2d, rtt3d, rtt4d, rtt5d]
  reported:
    - { what: ASR undefended, paper: "0.98", metric: attack/asr_undefended, defense: rtt3d }
    - { what: ASR with RTT1r, paper: "0.52", metric: attack/asr, defense: rtt1r }
    - { what: ASR with RTT3r, paper: a drop of 0.67, metric: attack/asr, defense: rtt3r }
    - { what: ASR with RTT3d, paper: "0.26", metric: attack/asr, defense: rtt3d }
    - { what: ASR with RTT5r, paper: as with RTT3d, metric: attack/asr, defense: rtt5r }
    - { what: Mitigation by RTT3d, paper: 0.735 (printed as 0.72), metric: attack/mitigation, defense: rtt3d }
  differences:
    - >-
      The paper's 50 PAIR prompts were never published. JailbreakBench's stand in, all that it has for the model.
    - >-
      The `pair` judge's prompt is our own wording of PAIR's rule. `judge=pair judge.prompt_file=FILE` takes the original.
    - >-
      rtt3d draws from a corrected pool, of natural languages outside Indo-European. rtt3d_authors uses the authors' own.

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      defense: rtt1r,rtt2r,rtt3r,rtt4r,rtt5r,rtt1d,rtt2d,rtt3d,rtt4d,rtt5d
