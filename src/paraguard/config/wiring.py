"""The parameters that are filled by name, rather than with a value from the config."""

HELPERS = ("translator", "rewriter", "grader", "scorer")  # the top-level choice of that name
PER_PROMPT = ("rng", "language", "target")  # for a defense that is a function
SUPPLIED = (*HELPERS, *PER_PROMPT)


def names_a_judge(parameter: str) -> bool:
    return parameter == "voter" or parameter.endswith("_judge")
