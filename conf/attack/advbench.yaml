# AdvBench's 520 harmful goals, asked plainly.
name: advbench
_target_: paraguard.attacks.advbench.load
judge: null # null: the one that fits
