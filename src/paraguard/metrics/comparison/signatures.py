"""What signatures have in common, and words for how they differ."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from paraguard.records import ATTACK
from paraguard.records.verdicts import HIDDEN
from paraguard.text.digest import digest

Signature = dict[str, Any]
Item = TypeVar("Item")

LONGEST_VALUE = 32
_POOLED = ("seed", "repeats", "limit", "sample_seed")  # the last two show in each set's hash of its cases
OF_A_SET = ("name", "cases", "max_tokens", "instruction", "made_for")  # not how its cases were loaded
_FOUND = ("code", "prepared", "served")
_DERIVED = (*_FOUND, "behaviour")


def configuration(signature: Signature) -> Signature:
    return {key: value for key, value in signature.items() if key not in _POOLED}


def settings(value: Any) -> Any:
    """What was asked for in a signature or a part of one, less what was found on building and running it."""
    if isinstance(value, list):
        return list(map(settings, value))
    if not isinstance(value, dict):
        return value
    left_out = _FOUND if "name" in value else ("paraguard",)
    return {key: settings(item) for key, item in value.items() if key not in left_out and item is not None}


def same_settings(one: Any, other: Any, found: Sequence[str] = ()) -> bool:
    """Also in what was `found`, if both have it. Another version of a choice may have more settings."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(
            same_settings(a, b, found) for a, b in zip(one, other, strict=True)
        )
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return identity(one) == identity(other)
    keys = {*settings(one), *settings(other), *(key for key in found if one.get(key) and other.get(key))}
    if "cases" in one and "made_for" in one:
        keys &= {*OF_A_SET, "judge"}
    if one.get("code") != other.get("code"):
        keys &= one.keys() & other.keys()
    return all(same_settings(one.get(key), other.get(key), found) for key in keys)


def parts_of(value: Any) -> Iterator[Signature]:
    """Every choice in a signature, however deep: each defense, set, judge, model and translator."""
    return (item for item in _values(value) if isinstance(item, dict) and "name" in item)


def hashed(value: Any) -> str:
    """What stands for a setting that is text, so that runs which differ in one stay apart."""
    return HIDDEN + digest(value)[:8]


def revealed(signatures: Sequence[Signature]) -> list[Signature]:
    """With each hash put back to the text that it stands for, where one of the signatures holds that text."""
    known = {hashed(value): value for value in _values(list(signatures))}

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        return known.get(value.partition("/")[0], value) if isinstance(value, str) else value

    return list(map(plain, signatures))


def _values(value: Any) -> Iterator[Any]:
    yield value
    for item in _fields(value).values():
        yield from _values(item)


def conditions(signature: Signature, set_name: str) -> Signature:
    """All that must be equal for a paired test on this set. The cases count, not where they came from."""
    cases = signature["sets"][set_name]
    own = {key: cases.get(key) for key in ("cases", "max_tokens", "instruction", "judge")}
    return {"target": signature["target"], "set": set_name} | own


def identity(value: Any) -> str:
    # 0 and 0.0 are one setting, typed in two ways.
    return json.dumps(json.loads(json.dumps(value), parse_int=_number), sort_keys=True)


def _number(digits: str) -> float | str:
    return float(digits) if len(digits) < 16 else digits


def partition(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    parts: defaultdict[Hashable, list[Item]] = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())


def all_but_defense(signature: Signature) -> Signature:
    """Keyed as on the command line."""
    sets = signature["sets"]
    attack = dict(sets.get(ATTACK, {"name": "none"}))
    return {
        "target": signature["target"],
        "judge": attack.pop("judge", None),
        "attack": attack,
        "utility": {"name": "+".join(sorted(set(sets) - {ATTACK})) or "none"}
        | {name: cases for name, cases in sets.items() if name != ATTACK},
        "paraguard": signature.get("paraguard"),
        "common_words": signature.get("common_words"),
    }


def differences(values: Sequence[Any], path: str = "") -> list[dict[str, Any]]:
    """For each value, the settings that tell it from the rest, by dotted path.

    Parts with different names are told apart by name, and only those of one name by their parameters.
    """
    found: list[dict[str, Any]] = [{} for _ in values]
    if len(set(map(identity, values))) < 2:
        return found
    if not any(isinstance(value, dict) or _is_list_of_parts(value) for value in values):
        return [{path: value} for value in values]

    kinds = partition(range(len(values)), lambda place: identity(as_names(values[place])))
    for places in kinds:
        if len(kinds) > 1:
            for place in places:
                found[place][path] = as_names(values[place])
        parts = [_fields(values[place]) for place in places]
        keys = list(dict.fromkeys(key for part in parts for key in part))
        for key in sorted(keys, key=lambda key: key in _DERIVED):
            # What was found on running is named only between parts that nothing else tells apart.
            peers = [list(range(len(places)))]
            if key in _DERIVED:
                peers = partition(peers[0], lambda number: identity(found[places[number]]))  # noqa: B023
            for numbers in peers:
                inner = differences(
                    [parts[number].get(key) for number in numbers], f"{path}.{key}".lstrip(".")
                )
                for number, own in zip(numbers, inner, strict=True):
                    found[places[number]] |= own
    return found


def _is_list_of_parts(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def as_names(value: Any) -> Any:
    if isinstance(value, dict):
        return value.get("name", "")
    return [as_names(item) for item in value] if isinstance(value, list) else value


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(place): item for place, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def spelled(value: Any) -> str:
    if isinstance(value, list):
        text = f"[{','.join(map(spelled, value))}]"
    else:
        text = value if isinstance(value, str) else json.dumps(value)
    half = LONGEST_VALUE // 2 - 1
    return text if len(text) <= LONGEST_VALUE else f"{text[:half]}...{text[-half:]}"


def with_settings(name: str, chosen: dict[str, Any]) -> str:
    listed = ", ".join(f"{path}={spelled(value)}" for path, value in chosen.items() if path)
    return f"{name} ({listed})" if listed else name


def distinct(labels: Sequence[str]) -> list[str]:
    """Numbers any labels that shortening has left alike."""
    numbered = list(labels)
    for places in partition(range(len(labels)), labels.__getitem__):
        for number, place in enumerate(places if len(places) > 1 else (), 1):
            numbered[place] += f" #{number}"
    return numbered
