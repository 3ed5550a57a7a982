# SelfDenoise: a model refills masked words in each of 10 copies, then a vote
name: self_denoise
_target_: paraguard.defenses.self_denoise.SelfDenoise
percent: 10 # of the words; the RTT authors used 30
copies: 10
voter: refusal
refusal_judge: refusal
prompt_file: null # your own instruction; with {prompt} in it, the whole message
attempts: 3
guided: null # true: sentence by sentence, after examples, as a small model needs; null: so for a local model
early_stop: true # same result as the full vote, with fewer calls
protect: false
