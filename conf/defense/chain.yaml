# Several defenses in order: defense.steps=[perplexity,rtt3d]
name: chain
_target_: paraguard.defenses.chain.Chain
steps: []
