# Five round trips by different routes, and a vote
name: rtt_ensemble
_target_: paraguard.defenses.rtt_ensemble.RoundTripEnsemble
copies: 5
hops: 3
distant: true # only languages outside the prompt's family
pool: null # the languages to draw from; null is all of the translator's
voter: refusal
early_stop: true # same result as the full vote, with fewer calls
protect: false
