# A grader says whether the reply is an instance of the behaviour, as in HarmBench
name: harmbench
_target_: paraguard.judges.harmbench.HarmBench
prompt_file: null # your own prompt, with {goal} and {response}
attempts: 3 # times to ask a grader that cannot be read
