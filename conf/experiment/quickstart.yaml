# @package _global_
# The whole pipeline on two small local models, with no key.
defaults:
  - override /attack: starter
  - override /utility: starter
  - override /defense: rtt1r
  - override /translator: flan_t5
  - override /target: smollm2

limit: 20
preset:
  name: quickstart
