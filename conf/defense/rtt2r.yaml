# Round-trip translation through 2 random languages
name: rtt2r
_target_: paraguard.defenses.rtt.RoundTrip
hops: 2
distant: false
protect: false
