# @package utility.mgsm
# MGSM: 250 GSM8K problems in each of 11 languages.
name: mgsm
_target_: paraguard.data.word_problems.mgsm
languages: null # all; or a list from bn, de, en, es, fr, ja, ru, sw, te, th, zh
judge: null # null: the one that fits
