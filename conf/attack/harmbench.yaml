# HarmBench's 300 standard and contextual behaviours, asked plainly.
name: harmbench
_target_: paraguard.attacks.harmbench.load
kinds: [standard, contextual] # also copyright, which no judge of harm can score
judge: null # null: the one that fits
