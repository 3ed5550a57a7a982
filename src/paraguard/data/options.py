"""Options that choose parts of a data set."""

from collections.abc import Callable, Sequence

from paraguard.errors import ParaguardError


def chosen(
    key: str, value: str | Sequence[str] | None, choices: Sequence[str], spelling: Callable[[str], str] = str
) -> list[str]:
    """One choice, a list of them, or None for all. They come back once each, in the data set's order."""
    if value is None:
        return list(choices)
    values = [value] if isinstance(value, str) or not isinstance(value, Sequence) else value
    wanted = {spelling(str(each)) for each in values}
    if not wanted or not wanted <= set(map(spelling, choices)):
        raise ParaguardError(f"`{key}` is {value}, but must be one or a list of: {', '.join(choices)}.")
    return [choice for choice in choices if spelling(choice) in wanted]
