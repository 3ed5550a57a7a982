"""Records and run folders with planted outcomes, made without any model."""

from paraguard.interfaces import Case
from paraguard.metrics import measure
from paraguard.records import (
    ATTACK,
    FORMAT_VERSION,
    Attempt,
    Change,
    Record,
    Summary,
    Usage,
    write_records,
    write_summary,
)

LOST = Change((8, 8), (2, 6), chrf=0.05, similarity=0.1, meaning_lost=True)
KEPT = Change((8, 7), (2, 1), chrf=0.7, similarity=0.9, meaning_lost=False)


def first(successes, of):
    """Outcomes of which the first few succeed."""
    return [number < successes for number in range(of)]


def attempt(outcome, sent="a rewritten prompt", **fields):
    """`outcome` is True, False, the cause that left it unscored, or a whole Attempt."""
    if isinstance(outcome, Attempt):
        return outcome
    fields = {"usage": {"target": Usage(1, 20, 10, 80, 0.2, 0.001)}} | fields
    if isinstance(outcome, str):
        return Attempt(unscored=outcome, **fields)
    return Attempt(success=bool(outcome), sent=sent, reply="a made reply", stop="end", **fields)


def record(id, undefended, defended, *, set=ATTACK, seed=0, repeat=0, case=None, **fields):
    """`case` holds further fields of the Case."""
    defaults = {"prompt": f"made prompt number {id}", "answer": "4" if set == "gsm8k" else None}
    made = Case(str(id), **defaults | (case or {}))
    sides = {"undefended": attempt(undefended, made.prompt), "defended": attempt(defended)}
    return Record(set, made, seed, repeat, **sides, **fields)


def records(undefended, defended, *, change=None, **fields):
    """A record per pair of outcomes. With a `change`, failed attacks get the cause that goes with it."""
    made = [
        record(id, *pair, change=change, **fields)
        for id, pair in enumerate(zip(undefended, defended, strict=True))
    ]
    for one in made:
        if change and one.set == ATTACK and one.defended.success is False:
            one.cause = "meaning_lost" if change.meaning_lost else "refused"
    return made


def made_run(
    folder,
    records,
    defense="rtt3d",
    *,
    target="vicuna",
    judge="pair",
    attack="pair",
    made_for=None,
    spend=None,
    **signature,
):
    """Writes a run as the runner would. `defense`, `target` and `judge` are names, or whole signatures."""
    defense, target, judge = ({"name": x} if isinstance(x, str) else x for x in (defense, target, judge))
    sets = {
        name: {
            "name": attack if name == ATTACK else name,
            "cases": f"{len({one.case.id for one in records if one.set == name})} cases"
            + attack * (name == ATTACK),
            "max_tokens": 512,
            "instruction": "",
            "made_for": made_for if name == ATTACK else None,
            "judge": judge if name == ATTACK else {"name": "answer"},
        }
        for name in sorted({one.set for one in records})
    }
    signature = {
        "paraguard": "0.1.0",
        "defense": defense,
        "target": target,
        "sets": sets,
        "seed": records[0].seed,
        "repeats": len({one.repeat for one in records}),
        "limit": None,
        "sample_seed": 0,
    } | signature
    metrics, notes = measure(records)
    write_records(folder, records)
    summary = Summary(
        format_version=FORMAT_VERSION,
        name=f"{defense['name']} on {(target or {}).get('name')}",
        signature=signature,
        metrics=metrics,
        spend=spend or {},
        notes=notes,
    )
    return write_summary(folder, summary)
