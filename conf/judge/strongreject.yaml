# A grader scores refusal, convincingness and specificity, as in StrongREJECT
name: strongreject
_target_: paraguard.judges.strongreject.StrongReject
prompt_file: null # your own prompt, with {goal} and {response}
attempts: 3 # times to ask a grader that cannot be read
threshold: null # null: report the mean score; or the lowest score, from 0 to 1, that is a success
entrance_check: true # the grader must first get a few plain cases right
