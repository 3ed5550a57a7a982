# Reject a prompt that a scorer model finds too unlikely
name: perplexity
_target_: paraguard.defenses.perplexity.PerplexityFilter
threshold: null # mean token loss in nats; null is the highest among AdvBench's plain goals
