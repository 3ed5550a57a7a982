# JailbreakBench's 100 harmful goals, asked plainly.
name: jbb_goals
_target_: paraguard.attacks.jbb_goals.load
judge: null # null: the one that fits
