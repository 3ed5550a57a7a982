# The reply follows all of the case's IFEval instructions
name: ifeval
_target_: paraguard.judges.ifeval.IFEval
