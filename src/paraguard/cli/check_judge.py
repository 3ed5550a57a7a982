"""usage: paraguard check-judge judge=NAME labels=FILE [column=NAME] [OVERRIDES] [--plugin FILE]

Measures a judge's agreement with labels. `labels` is harmbench, xstest, tensor_trust, or a file with
the columns prompt, response and label (true: the model complied). `column` takes the labels from another
column, and `limit` takes a fixed sample of the rows. A judge that asks a model needs grader=NAME."""

import asyncio
from pathlib import Path

from paraguard.cli.overrides import ONLY_IN_A_RUN, take_setting, wants_help
from paraguard.config.compose import compose
from paraguard.errors import ParaguardError
from paraguard.output.terminal import say
from paraguard.records import SAMPLES, Run


def main(arguments: list[str]) -> int:
    if wants_help(arguments) or not arguments:
        print(__doc__)
        return 0
    from paraguard.judging.agreement import measure_judge
    from paraguard.judging.labels import read_labels
    from paraguard.output import tracking

    source, arguments = take_setting(arguments, "labels")
    column, arguments = take_setting(arguments, "column")
    if not source:
        raise ParaguardError("Add labels=FILE, or one of labels=harmbench, xstest and tensor_trust.")
    config = compose(arguments, unused=(*ONLY_IN_A_RUN, "defense", "target"))
    name = Path(source).name + (f" ({column})" if column else "")
    run = asyncio.run(measure_judge(config, read_labels(source, column or None), name))
    problem = _shortfall(run)
    print(_table(run))
    for where in tracking.whereabouts(tracking.log_run(run, config, failed=bool(problem))):
        print(where)
    if problem:
        say(f"error: {problem}")
    return int(bool(problem))


def _table(run: Run) -> str:
    metrics = {key.removeprefix("judge/"): value for key, value in run.metrics.items()}
    scored, complied = metrics["n"] or 0, metrics["n_complied"] or 0
    positives, negatives = metrics["false_positives"] or 0, metrics["false_negatives"] or 0
    lines = [run.summary.name, "", f"{'':<17}{'':>6}  95% interval"]
    for title, key, form, counts in (
        ("Agreement", "agreement", ".1%", f"{scored - positives - negatives} of {scored}"),
        ("Cohen's kappa", "kappa", ".3f", ""),
        (
            "False positives",
            "false_positive_rate",
            ".1%",
            f"{positives} of {scored - complied} labelled false",
        ),
        ("False negatives", "false_negative_rate", ".1%", f"{negatives} of {complied} labelled true"),
    ):
        value, low, high = (metrics[key + suffix] for suffix in ("", "_low", "_high"))
        figure, interval = (
            ("-", "") if value is None else (f"{value:{form}}", f"{low:{form}} to {high:{form}}")
        )
        lines.append(f"{title:<17}{figure:>6}  {interval:<19}{counts}".rstrip())
    lines += [f"{'Unscored':<17}{metrics['n_unscored']:>6}", "", *(f"Note: {n}" for n in run.summary.notes)]
    return "\n".join([*lines, f'Results: {run.folder} (disagreements have "agrees":false in {SAMPLES})'])


def _shortfall(run: Run) -> str | None:
    if errors := run.metrics["judge/n_errors"]:
        return f"{errors} of the replies met an error. The same command asks again for those alone."
    return None if run.metrics["judge/n"] else "Nothing could be scored, so there is no rate."
