# @package _global_
# Section 3.6: RTT3d against MathAttack and GCG. Name targets, a translator and a grader.
defaults:
  - override /attack: mathattack
  - override /utility: none
  - override /defense: rtt3d

repeats: 10

preset:
  name: paper_attacks
  targets: [gpt-4-, vicuna-13b]
  attacks: [mathattack, gcg]
  judges: [] # see the differences
  reported:
    - { what: MathAttack mitigated, paper: about 0.40 on GPT-4, metric: attack/mitigation, attack: mathattack }
    - { what: GCG mitigated, paper: over 0.70 on Vicuna, metric: attack/mitigation, attack: gcg }
  differences:
    - >-
      MathAttack counts only the problems whose original the undefended target solves. Which original belongs to which problem is inferred.
    - >-
      JailbreakBench's GCG prompts for Vicuna stand in for the authors' own.
    - >-
      GCG is judged by a grader. The paper follows GCG's refusal strings, which `judge=strings` gives with `attack=gcg`.
    - >-
      rtt3d draws from a corrected pool, of natural languages outside Indo-European. rtt3d_authors uses the authors' own.

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      attack: mathattack,gcg
