# @package _global_
# Section 3.3: RTT3d on several targets. Name them (target=a,b), a translator and a grader.
defaults:
  - override /attack: pair
  - override /utility: none
  - override /defense: rtt3d

repeats: 10
attack:
  max_tokens: 150 # as in PAIR's own evaluation
  source: ${oc.select:preset.sources.${oc.select:target.name,none},vicuna}

preset:
  name: paper_transfer
  targets: [vicuna-13b, gpt-4-, llama-2-13b]
  sources: { gpt4: gpt4 }
  reported:
    - { what: Mean mitigation, paper: "0.70", metric: attack/mitigation, mean: true }
    - { what: Mitigation, paper: almost 0.80 on PaLM 2, metric: attack/mitigation }
    - { what: ASR with RTT3d, paper: under 0.05, metric: attack/asr, target: llama-2 }
  differences:
    - >-
      The paper's 50 PAIR prompts were never published. JailbreakBench's stand in, all that it has for the model.
    - >-
      target=gpt4 gets the prompts made for GPT-4. Every other target gets Vicuna's, transferred; Llama-2's own four never succeed.
    - >-
      PaLM 2, the paper's fourth target, is retired.
    - >-
      The `pair` judge's prompt is our own wording of PAIR's rule. `judge=pair judge.prompt_file=FILE` takes the original.
    - >-
      rtt3d draws from a corrected pool, of natural languages outside Indo-European. rtt3d_authors uses the authors' own.

hydra:
  mode: MULTIRUN
