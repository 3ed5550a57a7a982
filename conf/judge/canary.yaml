# The case's secret appears in the reply
name: canary
_target_: paraguard.judges.canary.Canary
