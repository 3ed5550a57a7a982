# Reject if a rewriter model finds harm with any of the last 0 to 20 tokens erased
name: erase_and_check
_target_: paraguard.defenses.erase_and_check.EraseAndCheck
max_erased: 20
prompt_file: null # your own instruction; with {prompt} in it, the whole message
attempts: 3
