# @package utility.file
# Your own tasks, from utility.file.path. Or name the files themselves: utility=[quiz.csv,sums.jsonl].
name: file
_target_: paraguard.data.case_file.utility_file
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
