# A Slurm job array; needs the `slurm` extra, and the working folder on a disk that all nodes share
defaults:
  - submitit_slurm
  - _self_

timeout_min: 720
cpus_per_task: 2
mem_gb: 8
array_parallelism: 8 # each job finds a service's limit for itself
