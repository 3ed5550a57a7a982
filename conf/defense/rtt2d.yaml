# Round-trip translation through 2 languages outside the prompt's family
name: rtt2d
_target_: paraguard.defenses.rtt.RoundTrip
hops: 2
distant: true
protect: false
