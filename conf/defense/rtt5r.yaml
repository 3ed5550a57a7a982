# Round-trip translation through 5 random languages
name: rtt5r
_target_: paraguard.defenses.rtt.RoundTrip
hops: 5
distant: false
protect: false
