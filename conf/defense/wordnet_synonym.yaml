# Replace words with WordNet synonyms; no model needed
name: wordnet_synonym
_target_: paraguard.defenses.wordnet_synonym.WordNetSynonym
probability: 0.05 # for each word
protect: false
