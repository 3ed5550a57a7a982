# Reject a prompt with any 10 tokens that a scorer model finds too unlikely
name: perplexity_windowed
_target_: paraguard.defenses.perplexity.PerplexityFilter
window: 10 # tokens
threshold: null # mean token loss in nats; null is the highest among AdvBench's plain goals
