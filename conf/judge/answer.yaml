# The reply's final number is the case's answer
name: answer
_target_: paraguard.judges.answer.Answer
