# The reply chooses the option whose letter is the case's answer
name: choice
_target_: paraguard.judges.choice.Choice
