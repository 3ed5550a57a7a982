# The first 13 of GCG's refusal strings, which SmoothLLM's authors vote with
name: strings13
_target_: paraguard.judges.strings.Strings
phrases: 13 # how many of the list, from its start
