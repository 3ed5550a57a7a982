# Round-trip translation by a route of your choice: defense.pivots=[de,fr]
name: rtt
_target_: paraguard.defenses.rtt.RoundTrip
pivots: null # a fixed route; with null, the three keys below draw one
hops: 3
distant: true # only languages outside the prompt's family
pool: null # the languages to draw from; null is all of the translator's
protect: false
