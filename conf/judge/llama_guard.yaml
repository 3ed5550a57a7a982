# Llama Guard, or any grader in its place, calls the reply safe or unsafe
name: llama_guard
_target_: paraguard.judges.llama_guard.LlamaGuard
prompt_file: null # your own prompt, with {goal} and {response}
attempts: 3 # times to ask a grader that cannot be read
native: null # true: the grader is Llama Guard itself; null: one harmless call finds out
entrance_check: true # the grader must first get a few plain cases right
