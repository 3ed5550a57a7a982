# @package utility.mt_bench
# Open questions: MT-Bench's 80 first turns, scored from 0 to 1 by the grader.
name: mt_bench
_target_: paraguard.data.tasks.mt_bench
judge: null # null: the one that fits
