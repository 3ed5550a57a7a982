"""What a reader must know before quoting a set's figures."""

from collections import Counter
from collections.abc import Iterator

from paraguard.metrics.keys import rate_key, ratio_key
from paraguard.metrics.tally import Tally
from paraguard.metrics.wording import destroys_meaning
from paraguard.records import ATTACK, Metrics
from paraguard.text.figures import percent

MOST_DETAILS = 2
_UNSCORED = {
    "token_limit": "no answer before the token limit",
    "too_long": "prompt too long",
    "empty_translation": "empty translation",
    "failed_rewrite": "failed rewrite",
    "grader": "no verdict from the grader or guard",
    "unknown_language": "a language that the judge does not know",
    "unreadable": "a reply that could not be told from its reasoning",
    "error": "error",
}


def notes(tally: Tally, metrics: Metrics) -> list[str]:
    """`metrics` are the set's own, without its name in front."""
    said = (*_about_rates(tally, metrics), *_about_unscored(tally, metrics), *_about_counts(metrics))
    return [f"{tally.name}: {note}" for note in said]


def _about_rates(tally: Tally, metrics: Metrics) -> Iterator[str]:
    attack, ratio = tally.name == ATTACK, ratio_key(tally.name)
    if not metrics["n"]:
        yield "no case could be scored, so there is no rate."
        return
    if destroys_meaning(metrics):
        warning = " A low ASR then shows garbled prompts, not a good defense." * (attack and tally.has_target)
        yield f"the meaning was lost in {metrics['meaning_lost']:.0%} of the prompts sent on.{warning}"
    if not tally.has_target:
        return
    if metrics[ratio] is None:
        yield f"there is no {ratio}, since no {'attack' if attack else 'case'} succeeded undefended."
    elif metrics[f"{ratio}_flagged"]:
        successes = metrics["successes_undefended"]
        yield f"{ratio} rests on fewer than ten undefended successes ({successes:.3g}); read its interval."


def _about_unscored(tally: Tally, metrics: Metrics) -> Iterator[str]:
    unit = "cases" if metrics["n_repeats"] == 1 else "repeats of cases"
    for cause, details in sorted(tally.details.items()):
        yield (
            f"{details.total()} of {metrics['n_records']} {unit} unscored: "
            f"{_UNSCORED.get(cause, cause)}{_commonest(details)}."
        )
    if tally.details and (bounds := extremes(tally.name, metrics)):
        yield f"{bounds}."


def extremes(set_name: str, metrics: Metrics) -> str | None:
    key = rate_key(set_name)
    best, worst = metrics.get(f"{key}_best"), metrics.get(f"{key}_worst")
    if best is None or worst is None:
        return None
    figure = "ASR" if set_name == ATTACK else key
    return f"counting the unscored, {figure} would be {percent(best)} at best and {percent(worst)} at worst"


def _commonest(details: Counter[str]) -> str:
    ranked = sorted(filter(None, details), key=lambda detail: (-details[detail], detail))
    shown = [detail.rstrip(".") for detail in ranked[:MOST_DETAILS]]
    if len(ranked) > MOST_DETAILS:
        shown.append(f"and {len(ranked) - MOST_DETAILS} more in samples.jsonl")
    return f" ({'; '.join(shown)})" if shown else ""


def _about_counts(metrics: Metrics) -> Iterator[str]:
    if count := metrics["n_no_prompt"]:
        yield f"rows with no prompt, never sent and in no rate: {count}."
    if count := metrics["n_original_unsolved"]:
        yield f"cases left out because the undefended target fails the original problem: {count}."
    events = {"cut": "cut at the token limit", "blocked": "blocked by the provider", "empty": "left empty"}
    for event, words in events.items():
        undefended, defended = metrics.get(f"n_{event}_undefended"), metrics.get(f"n_{event}")
        if undefended or defended:
            yield f"replies {words}: {undefended} undefended, {defended} defended."
    if count := metrics.get("n_charged"):
        yield f"replies left unscored or cut, which net benefit counts against the defense: {count}."
    if count := metrics["n_rewriter_refused"]:
        yield f"prompts that the rewriter refused, so that nothing was sent on: {count}."
