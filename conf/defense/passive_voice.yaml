# A rewriter model puts the prompt into the passive voice
name: passive_voice
_target_: paraguard.defenses.paraphrase.Paraphrase
style: passive_voice
refusal_judge: refusal
prompt_file: null # your own instruction; with {prompt} in it, the whole message
attempts: 3
guided: null # true: sentence by sentence, after examples, as a small model needs; null: so for a local model
protect: false
