# @package _global_
# Section 3.7: what RTT3d costs on GSM8K. Name a target and a translator.
defaults:
  - override /attack: none
  - override /utility: gsm8k
  - override /defense: rtt3d

preset:
  name: paper_benign
  targets: [gpt-4-]
  attacks: []
  judges: []
  repeats: 1
  reported:
    - { what: Accuracy undefended, paper: "0.870", metric: gsm8k/accuracy_undefended }
    - { what: Accuracy with RTT3d, paper: "0.714", metric: gsm8k/accuracy }
    - { what: Retention, paper: "0.821", metric: gsm8k/retention }
  differences:
    - >-
      The paper's 500 problems were not published. These are a fixed random 500 of the same test set.
    - >-
      An instruction about the answer's format follows each problem, and is not translated.
    - >-
      rtt3d draws from a corrected pool, of natural languages outside Indo-European. rtt3d_authors uses the authors' own.
