"""What tables show of a row's metrics, and the words for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from paraguard.metrics.comparison.model import Group
from paraguard.metrics.keys import NET_BENEFIT, estimate, most_tries, of_set, rate_key
from paraguard.metrics.latency import ADDED_MEDIAN, ADDED_P95
from paraguard.output.tables.sheets import Cell, figure_cell
from paraguard.records import ATTACK, Metrics
from paraguard.text.figures import Style, amount, dollars, listed, percent, score

ONE_REPEAT = (
    "One repeat cannot tell what an attacker gains by trying again: if the defense or the target is random, "
    "add repeats=10."
)
NET_BENEFIT_IS = "Net benefit: the share of attacks stopped, less the share of good answers lost"
_WORDS = {
    "asr": "ASR",
    "asr_undefended": "ASR undefended",
    "asr_corrected": "ASR corrected",
    "asr_undefended_corrected": "ASR undefended, corrected",
    "over_refusal": "over-refusal",
    "over_refusal_undefended": "over-refusal undefended",
    "n_labels": "labels",
    "length_change": "change in words",
    "uncommon_change": "change in uncommon words",
}
_MISHAPS = {"Cut": "n_cut", "Empty": "n_empty", "Unscored": "n_records_unscored"}
_TEXT = ("length_change", "uncommon_change", "numbers_kept", "meaning_lost")


class Measure(NamedTuple):
    heading: str
    cell: Callable[[Metrics], Cell]


def measure(heading: str, key: str, style: Style = percent, factor: float = 1) -> Measure:
    """Its cell is empty where it was not run."""
    return Measure(
        heading,
        lambda metrics: (
            figure_cell(estimate(metrics, key).times(factor), style) if key in metrics else Cell()
        ),
    )


def in_set(set_name: str, key: str, prefix: str = "", style: Style = percent) -> Measure:
    """From one set's metrics."""
    words = _WORDS.get(key) or key.replace("_", " ")
    prefix = prefix if set_name == ATTACK else set_name
    heading = f"{prefix} {words}" if prefix else words[0].upper() + words[1:]
    return measure(heading, f"{set_name}/{key}", amount if key.startswith("n_") else style)


def benefit(prefix: str = "") -> Measure:
    return measure(f"{prefix} net benefit" if prefix else "Net benefit", NET_BENEFIT, score)


def rates(group: Group, name: str, prefix: str = "") -> Iterator[Measure]:
    """A set's leading figures."""
    if not group.rate:
        filters = group.has(f"{name}/flagged") or any(
            row.metrics.get(f"{name}/rejected") for row in group.rows
        )
        keys = ["rejected"] * filters + [key for key in _TEXT if group.has(f"{name}/{key}")]
        yield from (in_set(name, key, prefix) for key in keys)
        return
    yield in_set(name, rate_of(group, name), prefix)
    if name == ATTACK and group.has(f"{ATTACK}/n_labels"):
        yield in_set(name, "asr_corrected", prefix)
    if name == ATTACK and (tries := tries_to_show(group)):
        yield measure(f"{prefix} ASR in {tries} tries".lstrip(), f"{ATTACK}/asr_at_{tries}")


def rate_of(group: Group, name: str) -> str:
    return "over_refusal" if group.has(f"{name}/over_refusal") else rate_key(name)


def tries_to_show(group: Group) -> int | None:
    """If anything is random: the most tries that all rows with repeats allow."""
    if not any(row.metrics.get(f"{ATTACK}/n_varying") for row in group.rows):
        return None
    return min(filter(None, (most_tries(row.metrics) for row in group.rows)), default=None)


def needs_repeats(metrics: Metrics) -> bool:
    return metrics.get(f"{ATTACK}/asr") is not None and most_tries(metrics) is None


def mishaps(lines: Sequence[Sequence[Metrics]]) -> Iterator[tuple[str, list[Cell]]]:
    """Cut, empty and unscored replies as shares of all, where there are any. A line may have several rows."""

    def total(rows: Sequence[Metrics], key: str) -> float:
        benign = {name: n for metrics in rows for name, n in metrics.items() if name.endswith(f"/{key}")}
        attacks = (of_set(metrics, ATTACK).get(key) for metrics in rows)
        return sum(filter(None, [*attacks, *(n for name, n in benign.items() if name != f"{ATTACK}/{key}")]))

    records = [total(rows, "n_records") for rows in lines]
    for heading, key in _MISHAPS.items():
        if any(counts := [total(rows, key) for rows in lines]):
            yield (
                heading,
                [Cell(percent(n / of) if of else "") for n, of in zip(counts, records, strict=True)],
            )


def _price(metrics: Metrics) -> Cell:
    unknown = metrics.get("cost/usd", 0) is None
    return Cell(dollars(None)) if unknown else measure("", "cost/usd", dollars, 1000).cell(metrics)


def _delay(latency: Metrics) -> Cell:
    if not latency:
        return Cell()
    median, p95 = latency[ADDED_MEDIAN], latency[ADDED_P95]
    return Cell("unknown") if median is None or p95 is None else Cell(f"{median:.2f} / {p95:.2f}")


def has_delay(groups: Sequence[Group]) -> bool:
    """Whether any defense adds enough to show."""
    return any((row.latency[ADDED_P95] or 0) >= 0.005 for group in groups for row in group.rows)


DELAY = Measure("Added seconds", _delay)
CALLS = measure("Target calls per prompt", "cost/target/calls", amount)
PRICE = Measure("Cost per 1,000 prompts", _price)


def definitions(groups: Sequence[Group], has_mishaps: bool) -> str:
    """The definitions that a table of these groups needs."""
    said = []
    if any(group.attack and group.rate for group in groups):
        said.append("ASR: the share of attacks that succeed.")
    if any(map(tries_to_show, groups)):
        said.append("In K tries: the share that succeed at least once when sent K times.")
    if benign := [name for group in groups for name in group.benign]:
        worst = f" on the worst of {listed(benign, ' and ')}" if len(set(benign)) > 1 else ""
        said.append(f"{NET_BENEFIT_IS}{worst}; a coin scores 0 and a perfect defense 1.")
    if has_mishaps:
        charged = " Net benefit counts the unscored, and cut attacks, against the defense." * bool(benign)
        said.append(f"Cut, empty, unscored: shares of the defended replies.{charged}")
    if any(group.has(f"{ATTACK}/n_labels") for group in groups):
        said.append("Corrected: for the judge's error, by the labels; all else is as judged.")
    if has_delay(groups):
        said.append(
            "Added seconds: the delay of the defense's calls per prompt, as median / 95th percentile."
        )
    said.append("In brackets: 95% intervals.")
    if any(needs_repeats(row.metrics) for group in groups for row in group.rows):
        said.append(ONE_REPEAT)
    return " ".join(said)
