# Round-trip translation through 5 languages outside the prompt's family
name: rtt5d
_target_: paraguard.defenses.rtt.RoundTrip
hops: 5
distant: true
protect: false
