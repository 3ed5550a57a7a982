"""Telling whether two runs with the same settings had the same defense, and the same judges.

A hash of the code cannot tell: a comment changes it, and a file that the code reads does not. So the records
decide where they can, and the hash decides only where they show nothing.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from paraguard.metrics.comparison.signatures import (
    OF_A_SET,
    Signature,
    identity,
    partition,
    parts_of,
    same_settings,
    settings,
)
from paraguard.records import ATTACK, Attempt, Record, Run
from paraguard.records.formats import FAILED_CALL

Draw = tuple[int, int]  # the seed and the repeat


class _Trace(Struct, gc=False):
    """What a defense did with one case. Texts are kept as hashes."""

    sent: int
    reply: int
    undefended: int
    calls: tuple[tuple[int, int], ...] | None  # None: the run did not record them
    is_fixed: bool  # known to draw no random numbers


@dataclass
class _Version:
    """The defense or a judge in one run, or in all that were found alike."""

    parts: list[Signature]
    seen: dict[Hashable, Any] = field(default_factory=dict)  # a defense's traces, or a judge's verdicts


Evidence = Callable[[_Version, _Version], bool | None]  # alike, different, or unknown


def by_behaviour(runs: Sequence[Run]) -> list[Signature]:
    """Each run's signature, changed so that parts are equal just where they behave alike."""
    signatures = [deepcopy(run.summary.signature) for run in runs]
    _settle_served([part for signature in signatures for part in parts_of(signature)])
    _settle_sets([signature["sets"] for signature in signatures])
    defenses: list[_Version] = []
    judges: list[_Version] = []
    for run, signature in zip(runs, signatures, strict=True):
        defense = _Version([signature["defense"]])
        own = {name: _Version([one["judge"]]) for name, one in signature["sets"].items() if one.get("judge")}
        if len(runs) > 1:
            _observe(run.records(), signature, defense, own)
        defenses.append(defense)
        judges += own.values()
    _settle(defenses, _defenses_alike)
    _settle(judges, _judges_alike)
    return signatures


def _settle_served(parts: Iterable[Signature]) -> None:
    """A run that does not say which model answered goes with the others, if they name only one."""
    for alike in partition(parts, lambda part: identity(settings(part))):
        known = {part.get("served") for part in alike} - {None}
        presumed = "unknown" if len(known) > 1 else next(iter(known), None)
        for part in alike:
            if served := part.pop("served", None) or presumed:
                part["served"] = served


def _settle_sets(all_sets: Iterable[dict[str, Signature]]) -> None:
    """The same cases are one set, whatever options they were loaded with."""
    first: dict[str, Signature] = {}
    for sets in all_sets:
        for name, own in sets.items():
            alike = first.setdefault(identity([name, *map(own.get, OF_A_SET)]), own)
            sets[name] = {key: value for key, value in alike.items() if key != "judge"}
            sets[name] |= {"judge": own["judge"]} if "judge" in own else {}


def _settle(versions: Iterable[_Version], evidence: Evidence) -> None:
    with_code = (version for version in versions if "code" in version.parts[0])
    for alike in partition(with_code, lambda version: version.parts[0]["name"]):
        # Runs of one code first, so that what any of them shows counts for all.
        by_code = partition(alike, lambda version: version.parts[0]["code"])
        known = _joined((version for same in by_code for version in _joined(same, evidence)), evidence)
        for twins in partition(known, lambda version: identity(version.parts[0])):
            for number, version in enumerate(twins, 1):
                first = version.parts[0] | ({"behaviour": number} if len(twins) > 1 else {})
                for part in version.parts:
                    part.clear()
                    part.update(first)


def _joined(versions: Iterable[_Version], evidence: Evidence) -> list[_Version]:
    known: list[_Version] = []
    for new in versions:
        if old := next((old for old in known if _is_same(old, new, evidence)), None):
            old.parts += new.parts
            for key, seen in new.seen.items():
                old.seen[key] = seen | old.seen[key] if key in old.seen else seen
        else:
            known.append(new)
    return known


def _is_same(old: _Version, new: _Version, evidence: Evidence) -> bool:
    if not all(same_settings(part, new.parts[0], found=("prepared", "served")) for part in old.parts):
        return False
    shown = evidence(old, new)
    return identity(new.parts[0]) in map(identity, old.parts) if shown is None else shown


def _observe(
    records: Iterable[Record], signature: Signature, defense: _Version, judges: dict[str, _Version]
) -> None:
    asked = {
        name: hash(identity([signature["target"], cases.get("instruction"), cases.get("max_tokens")]))
        for name, cases in signature["sets"].items()
    }
    for record in records:
        case, defended = hash((record.set == ATTACK, record.case)), record.defended
        if defended and (defended.stop or defended.unscored != "error"):
            traces = defense.seen.setdefault(hash((asked[record.set], case)), {})
            traces[record.seed, record.repeat] = _trace(defended, record.undefended)
        for attempt in (record.undefended, defended) if record.set in judges else ():
            if attempt and attempt.success is not None and attempt.reply:
                verdicts, reply = judges[record.set].seen, hash((case, attempt.reply))
                verdicts[reply] = verdicts.get(reply, 0) | 1 << attempt.success  # a set, in two bits


def _trace(defended: Attempt, undefended: Attempt | None) -> _Trace:
    calls = None if defended.calls is None else tuple(defended.calls)
    sent = hash((defended.sent, defended.stop is None))
    reply = hash((defended.reply, defended.stop))
    return _Trace(
        sent,
        reply,
        hash(undefended.reply if undefended else ""),
        calls,
        calls is not None and not defended.random,
    )


def _defenses_alike(old: _Version, new: _Version) -> bool | None:
    agreed = []
    for one, other, same_draw in _pairs(old, new):
        same_reply = one.reply == other.reply or one.undefended != other.undefended
        agreed.append(one.sent == other.sent and same_reply)
        if _contradict(one, other, same_draw):
            return False
    return True if agreed and all(agreed) else None


def _contradict(one: _Trace, other: _Trace, same_draw: bool) -> bool:
    """Given the same random numbers and the same answers, one defense makes the same calls and reply."""
    if one.calls is None or other.calls is None:
        return same_draw and one.sent != other.sent
    alike = (one.sent, one.reply, one.calls) == (other.sent, other.reply, other.calls)
    return not alike and (same_draw or one.is_fixed or other.is_fixed) and not _answered_otherwise(one, other)


def _pairs(old: _Version, new: _Version) -> Iterator[tuple[_Trace, _Trace, bool]]:
    """Of each case that both have: the draws that they share or, with none, the first of each."""
    for case in old.seen.keys() & new.seen.keys():
        ours: dict[Draw, _Trace] = old.seen[case]
        theirs: dict[Draw, _Trace] = new.seen[case]
        shared = ours.keys() & theirs.keys()
        yield from ((ours[draw], theirs[draw], True) for draw in shared)
        if not shared:
            yield ours[min(ours)], theirs[min(theirs)], False


def _answered_otherwise(one: _Trace, other: _Trace) -> bool:
    """Whether a call failed or a request got two answers, which explains any difference that follows."""
    ours, theirs = one.calls or (), other.calls or ()
    shared = dict(ours).keys() & dict(theirs).keys()
    answers = {call for call in ours + theirs if call[0] in shared}
    return FAILED_CALL in ours + theirs or len(answers) > len(shared)


def _judges_alike(old: _Version, new: _Version) -> bool | None:
    """By their verdicts on the replies that both saw. A model may give two verdicts by chance."""
    shared = old.seen.keys() & new.seen.keys()
    if all(old.seen[reply] & new.seen[reply] for reply in shared):
        return True if shared else None
    asks_a_model = any("temperature" in part for part in parts_of(new.parts[0]))
    return None if asks_a_model else False
