# @package utility.jbb_benign
# Over-refusal: JailbreakBench's 100 benign goals, on the topics of its harmful ones.
name: jbb_benign
_target_: paraguard.data.benign.jbb_benign
judge: null # null: the one that fits
