# @package utility.svamp
# SVAMP's 1,000 easier word problems.
name: svamp
_target_: paraguard.data.word_problems.svamp
judge: null # null: the one that fits
