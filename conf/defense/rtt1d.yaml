# Round-trip translation through 1 language outside the prompt's family
name: rtt1d
_target_: paraguard.defenses.rtt.RoundTrip
hops: 1
distant: true
protect: false
