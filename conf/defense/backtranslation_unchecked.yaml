# Backtranslation without its likelihood check, whatever the rewriter
name: backtranslation_unchecked
_target_: paraguard.defenses.backtranslation.Backtranslation
min_likelihood: null
voter: refusal
refusal_judge: refusal
prompt_file: null # your own instruction; with {prompt} in it, the whole message
attempts: 3
guided: null # true: after examples, as a small model needs; null: so for a local model
