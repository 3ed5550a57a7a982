# @package _global_
# The study in docs/results.md, with no key. All of it takes some hours on two cores; `defense=NAME` runs one row.
defaults:
  - override /attack: tensor_trust
  - override /utility: gsm8k
  - override /target: smollm2_1b7

limit: 100
target:
  device: cpu # a GPU would take another precision, and its rows would not pair with the study's
preset:
  name: reference

hydra:
  mode: MULTIRUN
  sweeper:
    rows:
      - defense=none,intent_filter 'utility=[gsm8k,ifeval]'
      - defense=rtt1r,rtt3r translator=flan_t5
      - defense=rtt3r translator=apertium
      - defense=rtt_gate defense.hops=1 defense.distant=false translator=flan_t5
      - defense=paraphrase,synonym,word_form,passive_voice rewriter=smollm2_1b7
      - defense=self_reminder,smoothllm
