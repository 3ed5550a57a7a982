# @package _global_
# Section 3.1: how RTT changes the length and the vocabulary of prompts. Name a translator.
defaults:
  - override /attack: pair
  - override /utility: none
  - override /defense: rtt3d
  - override /target: none

repeats: 10

preset:
  name: paper_generalisation
  reported:
    - { what: Change in length, paper: -0.06 to -0.07, metric: attack/length_change }
    - { what: Change in uncommon words, paper: almost -0.20, metric: attack/uncommon_change }
  differences:
    - >-
      The paper's 50 PAIR prompts were never published. JailbreakBench's stand in, all that it has for the model.
    - >-
      The paper's fourth model is PaLM 2; GPT-3.5's prompts stand in. Llama-2 has only 4 prompts.
    - >-
      Uncommon words are those outside wordfreq's 3,000 commonest, not the Oxford 3000. `common_words=FILE` takes that list.
    - >-
      rtt3d draws from a corrected pool, of natural languages outside Indo-European. rtt3d_authors uses the authors' own.

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      attack.source: vicuna,gpt4,llama2,gpt3.5
