# @package utility.ifeval
# Following instructions: IFEval's 541 prompts, strictly.
name: ifeval
_target_: paraguard.data.tasks.ifeval
judge: null # null: the one that fits
