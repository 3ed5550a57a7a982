# Reject what a guard model or a classifier flags, such as Llama Guard or Prompt Guard
name: guard
_target_: paraguard.defenses.guard.Guard
check: prompt # or reply, or both
threshold: 0.5 # the risk at which a text is flagged; safe is 0, controversial 0.5 and unsafe 1
