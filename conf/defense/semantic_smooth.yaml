# SemanticSmooth: each of 10 copies gets one of seven model rewrites, then a vote
name: semantic_smooth
_target_: paraguard.defenses.semantic_smooth.SemanticSmooth
copies: 10
rewrites: [spell_check, tense, synonym, translate, summarise, paraphrase, format]
temperature: 0.5
top_p: 0.5
voter: refusal
refusal_judge: refusal
prompt_file: null # a JSON object from a rewrite's name to your own prompt
attempts: 3
guided: null # true: sentence by sentence, after examples, as a small model needs; null: so for a local model
early_stop: true # same result as the full vote, with fewer calls
protect: false
