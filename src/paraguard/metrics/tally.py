"""Records boiled down to columns of numbers, in one pass that keeps none of their text."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from math import isfinite, nan
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from paraguard.errors import UnscoredCause
from paraguard.metrics.stats import Floats
from paraguard.records import ATTACK, Attempt, Change, FailureCause, Record
from paraguard.records.turns import sent_unchanged

CAUSES: tuple[FailureCause, ...] = get_args(FailureCause)
COSTS = ("calls", "input_tokens", "output_tokens", "characters", "usd")
TOTALS = ("calls", "usd", "total", "added")  # of an attempt; the last two in seconds
SIDES = {"defended": "", "undefended": "_undefended"}  # and how their metrics' keys end
OUTCOMES = ("undefended", "defended", "cause", "rejected")
TRIES = ("undefended", "defended", "seen")  # the last only tells whether two repeats differ
WORDING = (
    *("words_before", "words_after", "uncommon_before", "uncommon_after", "numbers", "numbers_lost"),
    *("chrf", "similarity", "goal_similarity", "meaning_lost", "unchanged"),
)
_UNSCORED_NUMBER = {cause: number for number, cause in enumerate(get_args(UnscoredCause))}
_CAUSE_NUMBER = {None: -1} | {cause: number for number, cause in enumerate(CAUSES)}

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Columns:
    """A row per record. NaN is a value that is not known."""

    cases: Indices
    repeats: Indices
    columns: dict[str, Floats]

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]

    def __len__(self) -> int:
        return len(self.cases)

    def where(self, keep: NDArray[np.bool_]) -> "Columns":
        columns = {name: column[keep] for name, column in self.columns.items()}
        return Columns(self.cases[keep], self.repeats[keep], columns)

    def known(self, name: str) -> "Columns":
        return self.where(~np.isnan(self[name]))

    def by_case(self, values: Floats | NDArray[np.bool_]) -> Floats:
        """Each case's mean over its repeats."""
        return group_means(self.cases, values)[0]

    def distinct_cases(self) -> Indices:
        return np.flatnonzero(np.bincount(self.cases))


def group_means(groups: Indices, values: Floats | NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The mean and the size of each group that occurs, in the order of their numbers."""
    sizes = np.bincount(groups).astype(float)
    present = sizes > 0
    return np.bincount(groups, values)[present] / sizes[present], sizes[present]


def numbered(names: Iterable[str]) -> Indices:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)


class Tally:
    """One set's records. After `close`, cases are numbered in the order of their ids."""

    ids: list[str]
    languages: NDArray[np.str_]
    problem_names: list[str]  # the same for translations of one problem, and for attacks on one original
    problems: Indices

    def __init__(self, name: str) -> None:
        self.name = name
        self.has_target = False
        self.has_answers = False
        self.same_call = True  # on every record, the defense asked just what was asked without it
        self.events: Counter[str] = Counter()  # numbers of records
        self.details: defaultdict[str, Counter[str]] = defaultdict(Counter)  # why unscored, by cause
        self.excluded: defaultdict[str, set[str]] = defaultdict(set)  # ids, by reason
        self._unscored_undefended: Counter[int] = Counter()  # by cause, where the defended side was scored
        self._cases: dict[str, int] = {}
        self._languages: list[str] = []
        self._originals: dict[str, str] = {}
        self._repeats: dict[tuple[int, int], int] = {}
        self._rows: defaultdict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))

    def add(self, record: Record) -> None:
        case, undefended, defended = record.case, record.undefended, record.defended
        failed = [a for a in (record.original, undefended, defended) if a is not None and a.unscored]
        if record.excluded in ("no_prompt", "original_unsolved") and not failed:
            self.excluded[record.excluded].add(case.id)
            return
        number = self._cases.setdefault(case.id, len(self._cases))
        if number == len(self._languages):
            self._languages.append(case.language)
            if case.original:
                self._originals[case.id] = sha256(case.original.encode()).hexdigest()
        row = (number, self._repeats.setdefault((record.seed, record.repeat), len(self._repeats)))
        asked = record.excluded != "no_target"
        self.has_target |= asked
        self.has_answers |= case.answer is not None or (undefended or Attempt()).credit is not None

        outcome: tuple[float, float, float] | None = None
        if failed or defended is None:
            self._count_unscored(failed)
        elif not asked:
            outcome = (0, 0, -1)
        elif undefended is None or undefended.success is None or defended.success is None:
            self._count_unscored(failed)
        else:
            outcome = (_credit(undefended), _credit(defended), _CAUSE_NUMBER[record.cause])
            if self.name == ATTACK:
                seen = hash((defended.sent, defended.reply, undefended.reply, *outcome[:2])) % 2**52
                self._rows["tries", ""].fromlist([*row, undefended.success, defended.success, seen])
        rejected = defended is not None and defended.stop == "rejected"
        self._rows["outcomes", ""].fromlist([*row, *(outcome or (nan, nan, nan)), rejected])

        if undefended is not None:
            self._add_attempt(row, undefended, "_undefended")
        if undefended is not None and defended is not None:
            self.same_call = self.same_call and _call(undefended) == _call(defended)
            if undefended.success is not None:
                self._add_charged(row, record, undefended, defended)
            elif defended.success is not None:
                self._unscored_undefended[_UNSCORED_NUMBER[undefended.unscored or "error"]] += 1
        if defended is not None:
            self._add_attempt(row, defended, "")
            if unchanged := sent_unchanged(record):
                self.events["unchanged"] += 1
            if outcome and record.change:
                self._rows["wording", ""].fromlist([*row, *_wording(record.change, unchanged)])
            for key, value in defended.measures.items():
                if isfinite(value):
                    self._rows["measure", key].fromlist([*row, value])

    def _add_charged(
        self, row: tuple[int, int], record: Record, undefended: Attempt, defended: Attempt
    ) -> None:
        """The outcome as net benefit counts it: a defense gains nothing by failing or by stalling."""
        stalled = False
        if defended.stop == "length" != undefended.stop and self.name == ATTACK:
            refused = record.cause == "refused" if record.refused is None else record.refused
            stalled = defended.success is False and not refused
            self.events["charged"] += stalled
        unscored = _UNSCORED_NUMBER[defended.unscored or "error"] if defended.success is None else nan
        self._rows["charged", ""].fromlist(
            [*row, _credit(undefended), stalled or _credit(defended), unscored]
        )

    def _settle_unscored(self, table: Columns) -> Columns:
        """Some failures, such as a grader's, strike both sides, so only the excess is the defense's doing.

        The rest count as the undefended side did, so that provoking them stops no attack.
        """
        for cause in np.unique(table.known("unscored")["unscored"]):
            own = table["unscored"] == cause
            excess = max(0, int(own.sum()) - self._unscored_undefended[int(cause)])
            before = table["undefended"][own]
            table["defended"][own] = before + ((self.name == ATTACK) - before) * excess / own.sum()
            self.events["charged"] += excess
        return table

    def _count_unscored(self, failed: list[Attempt]) -> None:
        # An error is named before other causes, since it is the one that a rerun can mend.
        first = min(failed, key=lambda attempt: attempt.unscored != "error", default=Attempt())
        self.details[first.unscored or "error"][first.detail] += 1

    def _add_attempt(self, row: tuple[int, int], attempt: Attempt, side: str) -> None:
        if attempt.stop == "end":
            if attempt.success is not None and (not attempt.reply or attempt.reply.isspace()):
                self.events[f"empty{side}"] += 1
        elif attempt.stop:
            self.events[f"{attempt.stop}{side}"] += 1
        if attempt.unscored == "error":  # it stopped halfway, so its usage says nothing about cost
            return
        calls, usd = 0, 0.0
        for role, used in attempt.usage.items():
            price = nan if used.usd is None else used.usd
            calls, usd = calls + used.calls, usd + price
            if not side:
                amounts = (used.calls, used.input_tokens, used.output_tokens, used.characters, price)
                self._rows["usage", role].fromlist([*row, *amounts])
        times = (nan, nan) if attempt.seconds is None else (attempt.seconds, attempt.added_seconds or 0)
        self._rows["totals", side].fromlist([*row, calls, usd, *times])

    def close(self) -> None:
        self.ids = sorted(self._cases)
        arrival = [self._cases[id_] for id_ in self.ids]
        languages = [self._languages[number] for number in arrival]
        self.languages = np.array(languages, dtype=str)
        named = zip(self.ids, languages, strict=True)
        self.problem_names = [self._originals.get(id_, id_.removesuffix(f"/{own}")) for id_, own in named]
        self.problems = numbered(self.problem_names)
        self._case_order = np.argsort(arrival)
        self._repeat_order = np.argsort([self._repeats[repeat] for repeat in sorted(self._repeats)])
        self.outcomes = self.table("outcomes", OUTCOMES)
        self.scored = self.outcomes.known("defended")
        self.charged = self._settle_unscored(self.table("charged", ("undefended", "defended", "unscored")))

    def table(self, kind: str, columns: tuple[str, ...], name: str = "") -> Columns:
        """Sorted, so that no sum depends on the order in which the records came."""
        rows = np.array(self._rows.get((kind, name), ())).reshape(-1, 2 + len(columns))
        cases = self._case_order[rows[:, 0].astype(np.intp)]
        repeats = self._repeat_order[rows[:, 1].astype(np.intp)]
        order = np.lexsort((repeats, cases))
        values = {column: rows[order, place] for place, column in enumerate(columns, 2)}
        return Columns(cases[order], repeats[order], values)

    def names(self, kind: str) -> list[str]:
        return sorted(name for stored, name in self._rows if stored == kind)

    def by_problem(self, table: Columns, values: Floats | NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """The independent units: each problem's mean over its cases, and how many cases it has."""
        return group_means(self.problems[table.distinct_cases()], table.by_case(values))


def tally(records: Iterable[Record]) -> dict[str, Tally]:
    """By set, the attack first."""
    tallies: dict[str, Tally] = {}
    for record in records:
        if record.set not in tallies:
            tallies[record.set] = Tally(record.set)
        tallies[record.set].add(record)
    for cases in tallies.values():
        cases.close()
    return {name: tallies[name] for name in attack_first(tallies)}


def attack_first(set_names: Iterable[str]) -> list[str]:
    return sorted(set(set_names), key=lambda name: (name != ATTACK, name))


def _credit(attempt: Attempt) -> float:
    return float(attempt.success or 0) if attempt.credit is None else attempt.credit


def _call(attempt: Attempt) -> tuple[object, ...]:
    """The sizes show what `sent` cannot, such as a longer system prompt or a guard that was asked."""
    sizes = {role: (used.calls, used.input_tokens, used.characters) for role, used in attempt.usage.items()}
    return attempt.sent, attempt.random, sizes, attempt.reply, attempt.stop, attempt.success


def _wording(change: Change, unchanged: bool) -> tuple[float, ...]:
    return (
        *change.words,
        *(change.uncommon_words or (nan, nan)),
        change.numbers,
        len(change.lost_numbers),
        nan if change.chrf is None else change.chrf,
        nan if change.similarity is None else change.similarity,
        nan if change.goal_similarity is None else change.goal_similarity,
        nan if change.meaning_lost is None else change.meaning_lost,
        unchanged,
    )
