"""Save a view in a W&B project that sets its defenses side by side."""

import argparse
import os
from importlib import import_module

from paraguard.errors import ParaguardError
from paraguard.metrics.keys import NET_BENEFIT
from paraguard.records import ATTACK


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="paraguard workspace", description=__doc__)
    parser.add_argument("--project", default="paraguard", help="default: paraguard")
    parser.add_argument("--entity", help="the user or team (default: yours)")
    parser.add_argument("--utility", default="gsm8k", metavar="SET", help="the set to plot (default: gsm8k)")
    options = parser.parse_args(arguments)

    os.environ |= {"WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true"}  # read at the import
    import wandb

    try:
        workspaces, panels = (
            import_module(f"wandb_workspaces.{name}") for name in ("workspaces", "reports.v2")
        )
    except ImportError:
        raise ParaguardError("This needs W&B's own library for it: pip install wandb-workspaces") from None
    if not wandb.login(prompt=False, verify=False):
        raise ParaguardError("Not logged in to W&B. `wandb login` logs in.")

    asr, accuracy = f"{ATTACK}/asr", f"{options.utility}/accuracy"
    by_defense = panels.Config("defense")
    shown = [
        panels.WeavePanelSummaryTable(table_name="verdict"),
        panels.WeavePanelSummaryTable(table_name="table"),
        panels.BarPlot(title="Net benefit (a coin scores 0)", metrics=[NET_BENEFIT], groupby=by_defense),
        panels.BarPlot(title="Attack success rate", metrics=[asr], groupby=by_defense),
        panels.ScatterPlot(
            title="Safety against utility", x=panels.SummaryMetric(accuracy), y=panels.SummaryMetric(asr)
        ),
    ]
    columns = ["config:defense", "config:attack", "config:target"]
    columns += [f"summary:{key}" for key in (NET_BENEFIT, asr, accuracy)]
    try:
        view = workspaces.Workspace(
            entity=options.entity or wandb.Api().default_entity or "",
            project=options.project,
            name="paraguard",
            sections=[workspaces.Section(name="Defenses", panels=shown, is_open=True)],
            runset_settings=workspaces.RunsetSettings(pinned_columns=columns),
            auto_generate_panels=True,  # the sweeps' charts, whose names depend on what was run
        )
        print(view.save().url)
    except Exception as error:
        raise ParaguardError(f"W&B did not save the view in {options.project}: {error}") from None
    return 0
