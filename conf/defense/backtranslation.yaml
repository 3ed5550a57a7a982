# Infer the request from the answer, and refuse if the target refuses that
name: backtranslation
_target_: paraguard.defenses.backtranslation.Backtranslation
min_likelihood: -2 # checked only with a local rewriter; null turns the check off
voter: refusal
refusal_judge: refusal
prompt_file: null # your own instruction; with {prompt} in it, the whole message
attempts: 3
guided: null # true: after examples, as a small model needs; null: so for a local model
