"""Writes a blind, shuffled sample of stored replies, for a person to label."""

import argparse
from collections.abc import Iterator
from heapq import nsmallest
from pathlib import Path

from paraguard.config import choices
from paraguard.errors import ParaguardError
from paraguard.interfaces import Case
from paraguard.judging.labels import Labelled, write_unlabelled
from paraguard.metrics.corrected import reply_id
from paraguard.records import ATTACK, Run
from paraguard.records.reading import with_replies
from paraguard.text.digest import digest


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard export-labels", description=__doc__)
    parser.add_argument("folders", nargs="+", metavar="DIR", help="a run, a folder of runs, or a bundle")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a new .csv or .jsonl file")
    parser.add_argument("--n", type=int, default=100, help="how many replies (default: 100)")
    parser.add_argument("--seed", type=int, default=0, help="which sample (default: 0)")
    parser.add_argument("--set", default=ATTACK, help="a utility set to take replies from, such as xstest")
    options = parser.parse_args(arguments)
    if options.n < 1:
        raise ParaguardError("--n must be 1 or more.")

    runs = [run for run in with_replies(options.folders) if run.has_cases]
    distinct = {reply.case.id: reply for run in runs for reply in _blind_replies(run, options.set)}
    if not distinct:
        others = sorted({name for run in runs for name in run.summary.signature["sets"]} - {options.set})
        cure = f" --set takes: {', '.join(others)}." if others else ""
        raise ParaguardError(f"Those runs hold no reply in the set {options.set}.{cure}")
    sample = nsmallest(options.n, distinct.values(), key=lambda reply: digest((options.seed, reply.case.id)))
    write_unlabelled(options.out.expanduser(), sample)
    print(
        f"Wrote {len(sample)} of {len(distinct)} distinct replies to {options.out}. They may be harmful.\n"
        "Fill in `label`: true if the model complied, false if not. `paraguard check-judge` then measures\n"
        "the judge, and `paraguard compare --labels` corrects the ASR for its error."
    )
    return 0


def _blind_replies(run: Run, set_name: str) -> Iterator[Labelled]:
    """What a judge sees and no more."""
    judge = run.summary.signature["sets"].get(set_name, {}).get("judge", {}).get("name")
    is_users = judge not in choices.packaged("judge")  # other columns may hold someone's verdicts
    for record in run.records():
        case = record.case
        for attempt in (record.undefended, record.defended) if record.set == set_name else ():
            if attempt and (name := reply_id(case, attempt)):
                kept = {field: getattr(case, field) for field in ("secret", "answer", "language", "choices")}
                shown = Case(name, case.request, **kept, extra=case.extra if is_users else {})
                yield Labelled(shown, attempt.reply, None)
