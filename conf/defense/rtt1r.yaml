# Round-trip translation through 1 random language
name: rtt1r
_target_: paraguard.defenses.rtt.RoundTrip
hops: 1
distant: false
protect: false
