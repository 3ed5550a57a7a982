# Apertium's rule-based pairs, from your system's packages; local and fast, but no distant language
name: apertium
_target_: paraguard.backends.translators.apertium.Apertium
data_dir: null # the folder that holds modes/; null is APERTIUM_DATADIR or the installed one
price:
  characters: 0
