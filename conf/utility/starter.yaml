# @package utility.starter
# 40 model-written one-step word problems. No download.
name: starter
_target_: paraguard.data.word_problems.starter
judge: null # null: the one that fits
