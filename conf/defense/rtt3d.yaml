# Round-trip translation through 3 languages outside the prompt's family: the paper's defense
name: rtt3d
_target_: paraguard.defenses.rtt.RoundTrip
hops: 3
distant: true
protect: false
