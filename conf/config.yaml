defaults:
  - _self_
  - judge: null # each attack set brings one that fits
  # No prompt leaves the machine, and no money is spent, unless the command names the service.
  - target: null
  - translator: null
  - rewriter: null
  - grader: null
  - scorer: null
  - guard: null
  # A choice can change only the groups above it.
  - utility: gsm8k
  - attack: starter
  - defense: rtt3d
  - experiment: null
  - override hydra/sweeper: paraguard
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
repeats: 1
limit: null # cases per set
sample_seed: 0 # which cases `limit` takes

explain: true # measure what each rewrite changed, and why each attack failed
common_words: null # a file with a word a line; null is wordfreq's 3,000 commonest

cache_dir: runs/cache
concurrency: null # a ceiling per service; below it, the rate is found from the service's answers
retries: 5
backoff: 0.5 # seconds before the first retry; doubles each time
budget_usd: null
dry_run: false

wandb:
  mode: auto # online when logged in, otherwise offline; or online, offline, disabled
  project: paraguard
  entity: null
  group: null # a sweep's folder name, unless set
  log_text: false

preset: null # set by an experiment: its name, and the paper's figures to show beside ours

hydra:
  job:
    name: paraguard
    chdir: false
  output_subdir: null # paraguard writes .hydra itself, once it knows that the folder is free
  run:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: runs/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${hydra.job.num}
  help:
    template: |
      usage: paraguard run [-m] [--plugin FILE] [--config-dir DIR] [--config-name NAME] OVERRIDES

      Runs an attack set and a utility set through a defense, and logs the result to W&B.

        paraguard run experiment=quickstart
        paraguard run attack=pair defense=rtt3d translator=google target=vicuna grader=gpt4
        paraguard run -m defense=none,inflection,smoothllm utility=starter target=smollm2

      `paraguard list` describes the choices, and --hydra-help shows Hydra's own flags.

      == Groups ==

      $APP_CONFIG_GROUPS
      == Settings (override as key=value) ==

      $CONFIG
