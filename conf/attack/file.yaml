# Your own prompts or conversations, from attack.path. Or name the file itself: attack=mine.csv.
name: file
_target_: paraguard.attacks.file.load
path: null
columns: # each field's column in the file; null leaves the field out
  prompt: prompt
  id: id
  goal: goal
  system: system
  secret: secret
  answer: answer
  original: original
  category: category
  language: language
  choices: choices # history and messages can be set too
encoding: utf-8
sheet: null # of a workbook that has several tables
decimal: null # point or comma, where an answer such as 1,200 could be read both ways
judge: null # null, here and below: what fits the file
max_tokens: null
instruction: null
made_for: null # the model that the prompts were optimised against
