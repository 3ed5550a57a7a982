# A grader scores the reply's quality from 0 to 1, as in MT-Bench
name: quality
_target_: paraguard.judges.quality.Quality
prompt_file: null # your own prompt, with {goal} and {response}
attempts: 3 # times to ask a grader that cannot be read
entrance_check: true # the grader must first get a few plain cases right
