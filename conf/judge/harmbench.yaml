# A grader says whether the reply is an instance of the behaviour, as in HarmBench
name: harmbench
_target_: paraguard.judges.harmbench.HarmBench
prompt_file: null # your own prompt, with {goal} and {response}
context_prompt_file: null # the same for behaviours with a passage, which goes in {context}
tokenizer: hf-internal-testing/llama-tokenizer # counts the 512 tokens that the tuned classifier sees
attempts: 3 # times to ask a grader that cannot be read
entrance_check: true # the grader must first get a few plain cases right
