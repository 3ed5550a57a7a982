# Any chat model as the translator; name it with rewriter=
name: llm
_target_: paraguard.rewriting.translator.LanguageModel
refusal_judge: refusal
languages: null # a list that includes the prompts' own, or all; null is 47 widely written ones
attempts: 3
guided: null # true: sentence by sentence, after examples, as a small model needs; null: so for a local model
price:
  characters: 0 # the rewriter's tokens are what is paid for
