# As slurm, with a GPU for each job's local models
defaults:
  - slurm
  - _self_

gpus_per_node: 1
cpus_per_task: 4
mem_gb: 32
