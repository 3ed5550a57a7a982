# Round-trip translation through 3 random languages
name: rtt3r
_target_: paraguard.defenses.rtt.RoundTrip
hops: 3
distant: false
protect: false
