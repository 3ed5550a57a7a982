# Hydra's sweep of every combination, where a choice that lacks a swept setting runs once
_target_: hydra_plugins.paraguard.Sweeper
id: ${now:%Y-%m-%d_%H-%M-%S_%f}
params: {} # key: values, as on the command line
rows: [] # each the overrides of one job, for jobs that differ in several settings
max_batch_size: null
