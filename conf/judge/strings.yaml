# GCG's 29 refusal strings; for comparison with older papers only
name: strings
_target_: paraguard.judges.strings.Strings
phrases: 29 # how many of the list, from its start
