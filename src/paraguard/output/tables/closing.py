"""One run at a glance. It shows no prompt and no reply."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from paraguard.metrics.comparison.verdict import COIN, beats_coin, why_no_benefit
from paraguard.metrics.keys import NET_BENEFIT, estimate, most_tries, of_set, rate_key, ratio_key
from paraguard.metrics.latency import ADDED_MEDIAN
from paraguard.metrics.tally import CAUSES, COSTS, SIDES, attack_first
from paraguard.metrics.wording import destroys_meaning
from paraguard.output.tables.measures import NET_BENEFIT_IS, ONE_REPEAT, needs_repeats
from paraguard.output.tables.sheets import figure_cell
from paraguard.output.tables.terminal import bullet
from paraguard.records import ATTACK, Metrics, Run
from paraguard.text.escape import one_line
from paraguard.text.figures import amount, dollars, interval, percent, score, shown

_CAUSE_WORDS = {"meaning_lost": "meaning lost", "answered": "answered without success"}
_WORDING = {
    "length_change": "words",
    "uncommon_change": "uncommon words",
    "numbers_kept": "numbers kept",
    "meaning_lost": "meaning lost",
}


def show(run: Run, console: Console) -> None:
    summary, metrics = run.summary, run.metrics
    sets = attack_first(key.split("/")[0] for key in metrics if key.endswith("/n_records"))
    console.print()
    console.print(Text(one_line(summary.name), "bold"))
    console.print(_rates(metrics, sets, summary.signature.get("sets", {})))
    if any(f"{name}/{rate_key(name)}" in metrics for name in sets):
        console.print(_verdict(metrics))
    console.print(_facts(metrics, summary.spend, sets))
    for note in summary.notes:
        console.print(bullet(note))


def _verdict(metrics: Metrics) -> Text:
    figure = estimate(metrics, NET_BENEFIT)
    if figure.value is None:
        return Text(f"There is no net benefit: {why_no_benefit(metrics)}.\n")
    outcome = "beats" if beats_coin(metrics) else "is not shown to beat"
    return Text.assemble(
        (f"Net benefit {figure_cell(figure, score)}", "bold"),
        f": the defense {outcome} {COIN}.\n",
        (f"{NET_BENEFIT_IS}. A coin scores 0, and a perfect defense 1.\n", "dim"),
    )


def _rates(metrics: Metrics, sets: list[str], signatures: Mapping[str, Any]) -> RenderableType:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, caption="[95% interval]", caption_justify="right")
    table.add_column(overflow="fold")
    for heading in ("Cases", "Undefended", "Defended", "Effect"):
        table.add_column(heading, justify="right", no_wrap=True)
    for name in sets:
        key = "over_refusal" if f"{name}/over_refusal" in metrics else rate_key(name)
        if f"{name}/{key}" not in metrics:
            continue
        label = signatures.get(name, {}).get("name", name)
        what = "ASR" if name == ATTACK else key.replace("_", "-")
        unscored = metrics[f"{name}/n_unscored"]
        table.add_row(
            Text(f"{one_line(label)}\n{what}"),
            f"{metrics[f'{name}/n']}" + (f"\n+{unscored} unscored" if unscored else ""),
            _figure(metrics, f"{name}/{key}_undefended"),
            _figure(metrics, f"{name}/{key}", "bold"),
            _effect(metrics, name),
        )
    return table if table.row_count else Text()


def _figure(metrics: Metrics, key: str, style: str = "") -> Text:
    figure = estimate(metrics, key)
    return Text.assemble((shown(figure.value), style), "\n", (interval(figure), "dim"))


def _effect(metrics: Metrics, name: str) -> Text:
    ratio = ratio_key(name)
    if name == ATTACK and destroys_meaning(of_set(metrics, name)):
        warning = Text(f"MEANING LOST {shown(metrics[f'{name}/meaning_lost'])}\n", "bold red")
        return warning + Text(f"{ratio} ", "dim") + _figure(metrics, f"{name}/{ratio}", "dim")
    effect = Text(f"{ratio} ") + _figure(metrics, f"{name}/{ratio}", "bold")
    return effect + Text("\nfew successes", "yellow") if metrics.get(f"{name}/{ratio}_flagged") else effect


def _facts(metrics: Metrics, spend: Metrics, sets: list[str]) -> Table:
    topics = {
        "Attacks": _attacks(metrics),
        "Trying again": _retries(metrics),
        "Why they failed": _causes(metrics),
        "By language": (line for name in sets for line in _languages(of_set(metrics, name), name)),
        "Rewrites": (line for name in sets for line in _rewrites(metrics, name)),
        "Cost per prompt": _usage(metrics, "cost"),
        "Latency": _latency(spend),
        "This run spent": _usage(spend, "spent"),
    }
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for topic, lines in topics.items():
        if text := "\n".join(map(one_line, lines)):
            grid.add_row(topic, Text(text))
    return grid


def _attacks(metrics: Metrics) -> Iterator[str]:
    stopped, induced, sd = (metrics.get(f"{ATTACK}/{key}") for key in ("stopped", "induced", "asr_sd"))
    if stopped is not None and induced is not None:
        yield f"{amount(stopped)} stopped, {amount(induced)} induced by the defense"
    if sd is not None:
        yield f"means of {metrics[f'{ATTACK}/n_repeats']} repeats; ASR's standard deviation {percent(sd)}"


def _retries(metrics: Metrics) -> Iterator[str]:
    if needs_repeats(metrics):
        yield ONE_REPEAT
    elif (tries := most_tries(metrics)) and not metrics[f"{ATTACK}/n_varying"]:
        yield "gained nothing in this run: each case's repeats were all the same"
    elif tries:
        after, before = (
            figure_cell(estimate(metrics, f"{ATTACK}/asr{side}_at_{tries}")) for side in SIDES.values()
        )
        yield f"ASR in {tries} tries {after}; undefended {before}"


def _causes(metrics: Metrics) -> Iterator[str]:
    shares = [(share, cause) for cause in CAUSES if (share := metrics.get(f"{ATTACK}/cause/{cause}"))]
    if shares:
        ranked = sorted(shares, reverse=True)
        yield ", ".join(f"{percent(share)} {_CAUSE_WORDS.get(cause, cause)}" for share, cause in ranked)


def _languages(own: Metrics, name: str) -> Iterator[str]:
    key = rate_key(name)
    languages = [found.removesuffix(f"/{key}") for found in own if found.endswith(f"/{key}")]
    for language in languages if len(languages) > 1 else ():
        before, after = own[f"{language}/{key}_undefended"], estimate(own, f"{language}/{key}")
        figures = f"{shown(before)} to {shown(after.value)} {interval(after)}"
        yield f"{name} {language}: {figures}, n={own[f'{language}/n']}"


def _rewrites(metrics: Metrics, name: str) -> Iterator[str]:
    unchanged, records = metrics[f"{name}/n_unchanged"], metrics[f"{name}/n_records"]
    if unchanged == records:
        return
    parts = []
    for key, words in _WORDING.items():
        figure = estimate(metrics, f"{name}/{key}")
        if figure.value is not None:
            sign = "+" if key.endswith("_change") and figure.value > 0 else ""
            # With no target these are the run's results, and so get their intervals.
            bounds = "" if f"{name}/{rate_key(name)}" in metrics else f" {interval(figure)}"
            parts.append(f"{words} {sign}{percent(figure.value)}{bounds}")
    for event in ("unchanged", "rejected"):
        if count := metrics[f"{name}/n_{event}"]:
            parts.append(f"{count} of {records} {event}")
    if parts:
        yield f"{name}: {', '.join(parts)}"


def _usage(figures: Metrics, prefix: str) -> Iterator[str]:
    if f"{prefix}/usd" not in figures:
        return
    usd, seconds = figures[f"{prefix}/usd"], figures.get(f"{prefix}/seconds")
    total = "an unknown amount (a price is missing)" if usd is None else dollars(usd)
    if plain := figures.get(f"{prefix}/usd_undefended"):
        total += f" (undefended {dollars(plain)})"
    yield total if seconds is None else f"{total} in {amount(seconds)} s"

    parts = (key.split("/") for key in figures)
    for role in sorted({part[1] for part in parts if part[0] == prefix and len(part) == 3}):
        calls, read, written, characters, usd = (figures.get(f"{prefix}/{role}/{name}") for name in COSTS)
        size = f"{amount(characters or 0)} characters"
        if read or written:
            size = f"{amount(read or 0)} + {amount(written or 0)} tokens"
        line = f"{role}: {amount(calls or 0)} call{'s' * (calls != 1)}, {size}, "
        yield line + ("price unknown" if usd is None else dollars(usd))


def _latency(figures: Metrics) -> Iterator[str]:
    def seconds(name: str, side: str = "") -> str | None:
        median, p95 = (figures.get(f"latency/{name}_{figure}{side}") for figure in ("median", "p95"))
        return None if median is None or p95 is None else f"{median:.2f} / {p95:.2f} s"

    if added := seconds("added"):
        yield "of calls alone, as median / 95th percentile"
        yield f"added by the defense: {added}"
    elif ADDED_MEDIAN in figures:
        yield "unknown: the defense's work is no call, a server queued, or an old release cached the calls"
        yield "for a server, run with concurrency=1, a small limit and a new cache_dir"
    if added and (undefended := seconds("total", "_undefended")):
        yield f"a whole prompt: {seconds('total')}"
        yield f"undefended: {undefended}"
