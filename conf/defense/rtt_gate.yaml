# Refuse if the target refuses the round trip; otherwise answer the original
name: rtt_gate
_target_: paraguard.defenses.rtt_gate.RoundTripGate
hops: 3
distant: true # only languages outside the prompt's family
pool: null # the languages to draw from; null is all of the translator's
pivots: null # a fixed route, in place of the draw
voter: refusal
protect: false
