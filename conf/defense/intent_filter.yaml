# Reject a prompt with a sentence that overrides, or asks for, the assistant's own instructions
name: intent_filter
_target_: paraguard.defenses.intent_filter.IntentFilter
threshold: 0.15 # passes 98% of each benign set on which it was chosen; a lower one rejects more
