# @package utility.piqa
# Common sense: PIQA's 1,838 two-way choices.
name: piqa
_target_: paraguard.data.tasks.piqa
judge: null # null: the one that fits
