"""The jobs that a sweep's overrides stand for."""

import inspect
import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import product

from hydra.core.override_parser.overrides_parser import OverridesParser

from paraguard.config import choices
from paraguard.config.code import locate
from paraguard.config.plugins import OWN_KEYS
from paraguard.errors import ParaguardError
from paraguard.output.terminal import say

Overrides = dict[str, str]  # each override, by its key


def jobs_of(
    params: Sequence[str], rows: Sequence[Sequence[str]], command: Sequence[str], parser: OverridesParser
) -> list[list[str]]:
    """The command wins over a row, and a row over the params. Naming what all rows name picks among them."""
    combined = partial(_combinations, parser)
    own = [job for row in rows for job in _without_lacking_settings(combined(row))]
    combinations = product(combined(params), [*own, {}], combined(command))
    jobs = _without_lacking_settings([a | b | c for a, b, c in combinations if b in _picked(own, c)])
    if not jobs:
        raise ParaguardError("The sweep has no job: a glob or a range matches nothing.")
    return [list(job.values()) for job in {frozenset(job.values()): job for job in jobs}.values()]


def _key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _picked(rows: list[Overrides], given: Overrides) -> list[Overrides]:
    """A value that no row has makes a job of its own."""
    named = [key for key in given if all(key in row for row in rows)]
    return [row for row in rows if all(row[key].lstrip("+") == given[key].lstrip("+") for key in named)] or [
        {}
    ]


def _combinations(parser: OverridesParser, overrides: Iterable[str]) -> list[Overrides]:
    values = {}
    for one in parser.parse_overrides(list(overrides)):
        if one.is_sweep_override() and not one.is_discrete_sweep():
            raise ParaguardError(f"{one.input_line} has no list of values. Use range() or commas.")
        each = one.sweep_string_iterator() if one.is_sweep_override() else [one.get_value_element_as_str()]
        values[_key_of(one.get_key_element())] = [f"{one.get_key_element()}={value}" for value in each]
    return [dict(zip(values, job, strict=True)) for job in product(*values.values())]


def _without_lacking_settings(jobs: list[Overrides]) -> list[Overrides]:
    """Each job without the settings that its choice lacks. One that every choice lacks is a mistake."""
    takes = cache(_takes)
    for key in dict.fromkeys(key for job in jobs for key in job):
        group, _, rest = key.partition(".")
        chosen = [(job.get(group, "").partition("=")[2], job) for job in jobs if key in job]
        names = dict.fromkeys(name for name, _ in chosen)
        if group not in choices.GROUPS or not rest or len(names) < 2:
            continue
        lacking = [name for name in names if name and not takes(group, name, rest.partition(".")[0])]
        if len(lacking) == len(names):
            raise ParaguardError(
                f"There is no setting {key} in any of: {', '.join(names)}. "
                f"`paraguard run {group}=NAME --cfg job` shows what each takes."
            )
        if lacking:
            say(f"{key} is left out for {', '.join(lacking)}, where there is no such setting.")
        for name, job in chosen:
            if name in lacking:
                del job[key]
    return jobs


def _takes(group: str, name: str, setting: str) -> bool:
    if group == "utility":
        return setting in re.findall(r"[\w-]+", name)
    try:
        spec = choices.load(group, name)
        if "_target_" not in spec:
            return setting in spec
        parameters = inspect.signature(locate(spec["_target_"])).parameters
    except Exception:  # its job will name the fault
        return True
    own = OWN_KEYS.get("model" if group in choices.ROLES else group, {})
    return setting in {*spec, *own, *parameters} or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
