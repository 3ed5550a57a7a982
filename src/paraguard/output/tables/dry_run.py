"""What a dry run foresees: the cost, and the gaps that its cases can detect."""

from collections.abc import Iterator, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from paraguard.metrics.paired import planned_gap
from paraguard.output.tables.terminal import bullet
from paraguard.records import ATTACK, Metrics
from paraguard.text.figures import Style, dollars, score

DISAGREEMENT = 0.3  # of the cases, between two defenses of which nothing is known yet


def show_cost(spends: Sequence[Metrics], console: Console) -> None:
    def total(key: str) -> float | None:
        values = [spend.get(key, 0) for spend in spends]
        return None if None in values else sum(filter(None, values))

    table = Table("Role", title="Dry run: calls that are not cached yet", box=box.SIMPLE_HEAD)
    counts = ("calls", "input_tokens", "output_tokens", "characters")
    for name in (*counts, "cost"):
        table.add_column(name.replace("_", " ").capitalize(), justify="right")
    keys = [key.split("/") for spend in spends for key in spend]
    for role in sorted({key[1] for key in keys if len(key) == 3}):
        cells = [f"{total(f'spent/{role}/{name}'):,}" for name in counts]
        table.add_row(role, *cells, dollars(total(f"spent/{role}/usd")))
    table.add_row("total", *[""] * len(counts), dollars(total("spent/usd")))
    console.print(table)
    console.print(
        "An estimate: it takes a token as 4 characters, every reply as reaching its token limit, every vote "
        "as running to its last copy, and nothing as asked again."
    )


def show_power(plans: Sequence[tuple[Mapping[str, int], int]], console: Console) -> None:
    """Each plan is a job's number of cases by set, and its repeats."""
    if lines := dict.fromkeys(line for plan in plans for line in _detectable(*plan)):
        console.print(
            f"\nIf two defenses disagree on {DISAGREEMENT:.0%} of the cases, one paired test can detect this "
            "much, four times in five:"
        )
        for line in lines:
            console.print(bullet(line))


def _detectable(cases: Mapping[str, int], repeats: int) -> Iterator[str]:
    def gap(sizes: Sequence[int], style: Style, figure: str) -> str:
        once, repeated = (planned_gap([n * times for n in sizes], DISAGREEMENT) for times in (1, repeats))
        words = f"no gap in {figure}" if once is None else f"a gap in {figure} of {style(once)}"
        if repeated is None or repeated == once:
            return words
        return f"{words}, or {style(repeated)} if the {repeats} repeats vary as much as the cases"

    for name, n in cases.items():
        yield f"{n} {name} cases: {gap([n], _points, 'ASR' if name == ATTACK else 'accuracy')}"
    if ATTACK in cases and (benign := [n for name, n in cases.items() if name != ATTACK]):
        both = gap([cases[ATTACK], min(benign)], score, "net benefit")
        yield f"together, if all succeed undefended: {both}"


def _points(share: float) -> str:
    return f"{share * 100:.1f} points"
