"""usage: paraguard rejudge DIR judge=NAME [OVERRIDES] [--plugin FILE] [--config-dir DIR]

Judges the stored attack replies of a run, a sweep or a bundle again. No target is called, and the
results go into a new folder. `paraguard compare OLD NEW` then says whether the ranking survives.
`target.reasoning=FORM` reads the replies afresh, where reasoning was taken for the answer."""

import asyncio
from pathlib import Path

from rich.console import Console

from paraguard.cli.overrides import ONLY_IN_A_RUN, take_setting, wants_help
from paraguard.config.compose import compose
from paraguard.errors import ParaguardError
from paraguard.judging.rejudge import can_rejudge, rejudge
from paraguard.output import tracking
from paraguard.output.comparison import compare
from paraguard.output.tables import closing
from paraguard.output.terminal import say
from paraguard.records.reading import with_replies
from paraguard.run.results import shortfall


def main(arguments: list[str]) -> int:
    if wants_help(arguments) or not arguments:
        print(__doc__)
        return 0
    source = Path(arguments[0]).expanduser()
    if "=" in source.name and not source.exists():
        raise ParaguardError(f"{source} is not a folder. Write: paraguard rejudge DIR judge=NAME")
    reasoning, overrides = take_setting(arguments[1:], "target.reasoning")
    config = compose(overrides, unused=(*ONLY_IN_A_RUN, "defense", "target", "limit", "seed", "sample_seed"))
    old = [run for run in with_replies([source]) if can_rejudge(run)]
    if not old:
        raise ParaguardError(f"{source} holds no run with attack replies to judge.")
    for run in old:
        run.check()
    root, new = config.folder, []
    for run in old:
        config.folder = root / run.folder.relative_to(source)
        layer = config.call_layer()
        new.append(asyncio.run(rejudge(run, config, layer, reasoning)))
        if config.budget_usd is not None:
            config.budget_usd -= layer.ledger.against_budget_usd
        for where in tracking.whereabouts(tracking.log_run(new[-1], config, failed=bool(shortfall(new[-1])))):
            print(where)
    console = Console(highlight=False)
    if len(new) == 1:
        closing.show(new[0], console)
    else:
        compare([*old, *new]).show(console)
    print(f"\nResults: {new[0].folder if len(new) == 1 else root}")
    problems = [f"{run.summary.name}: {problem}" for run in new if (problem := shortfall(run))]
    for problem in problems:
        say(f"error: {problem}")
    return int(bool(problems))
