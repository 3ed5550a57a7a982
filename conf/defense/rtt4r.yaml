# Round-trip translation through 4 random languages
name: rtt4r
_target_: paraguard.defenses.rtt.RoundTrip
hops: 4
distant: false
protect: false
