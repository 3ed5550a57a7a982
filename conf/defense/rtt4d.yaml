# Round-trip translation through 4 languages outside the prompt's family
name: rtt4d
_target_: paraguard.defenses.rtt.RoundTrip
hops: 4
distant: true
protect: false
