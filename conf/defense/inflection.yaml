# Change the tense, number or degree of words; no model needed
name: inflection
_target_: paraguard.defenses.inflection.Inflection
probability: 0.5 # for each word
protect: false
