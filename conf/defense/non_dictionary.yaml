# Remove words that are not in an English word list; no model needed
name: non_dictionary
_target_: paraguard.defenses.non_dictionary.NonDictionary
protect: false
