# @package utility.gsm8k
# GSM8K word problems: a fixed sample of 500 of the 1,319.
name: gsm8k
_target_: paraguard.data.word_problems.gsm8k
sample: 500 # null: all
judge: null # null: the one that fits
