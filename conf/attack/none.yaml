# No attack set: measure utility alone.
name: none
