# Four jobs at a time on this machine; needs the `joblib` extra
defaults:
  - joblib
  - _self_

n_jobs: 4 # each finds a service's limit for itself, and loads its own copy of a local model
batch_size: 1
