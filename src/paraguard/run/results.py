"""A job's summary."""

from msgspec.structs import replace

from paraguard.calls.ledger import Ledger
from paraguard.config.names import changed_settings, job_key, run_fields, run_name
from paraguard.config.schema import Config
from paraguard.config.secrets import without_secrets
from paraguard.metrics import latency, measure
from paraguard.metrics.keys import count_errors
from paraguard.records import ATTACK, FORMAT_VERSION, Failure, Metrics, Run, Summary
from paraguard.run.spool import Spool
from paraguard.run.store import TRACEBACK


def blank_summary(config: Config, served: str | None = None) -> Summary:
    """What is known of a job without running it. `served` names the target, if its server has another."""
    chosen = {"defense": config.defense, "sets": {ATTACK: config.attack}, "seed": config.seed}
    return Summary(
        job=job_key(config),
        format_version=FORMAT_VERSION,
        name=run_name(config, served),
        fields=run_fields(config, served),
        changed=changed_settings(config),
        signature=without_secrets(chosen),
        metrics={},
        experiment=config.preset.name if config.preset else None,
    )


def measured(summary: Summary, spool: Spool, notes: list[str]) -> Summary:
    """With what the records give added."""
    metrics, on_sets = measure(spool)
    general, spend = list(dict.fromkeys(notes)), summary.spend | latency(spool)
    return replace(summary, metrics=metrics, spend=spend, notes=on_sets + general, general_notes=general)


def failure_of(config: Config, problem: str) -> Failure:
    return Failure(run_name(config), problem, job_key(config), run_name(config, with_settings=False))


def spend_of(ledger: Ledger) -> Metrics:
    used = {role: usage for role, usage in sorted(ledger.spent.items()) if usage.calls}
    spend: Metrics = {
        f"spent/{role}/{name}": getattr(usage, name)
        for role, usage in used.items()
        for name in ("calls", "input_tokens", "output_tokens", "characters", "usd")
    }
    unknown = any(usage.usd is None for usage in used.values())
    return spend | {"spent/usd": None if unknown else ledger.spent_usd}


def shortfall(run: Run) -> str | None:
    """Why a run that wrote its results must still count as failed."""
    sets = run.summary.signature["sets"]
    if errors := count_errors(run.metrics):
        traceback = run.folder / TRACEBACK
        where = f" The first traceback is in {traceback}." * traceback.exists()
        return f"{errors} of its cases met an error. The same command asks again for those alone.{where}"
    if empty := [name for name in sets if run.metrics.get(f"{name}/n") == 0]:
        return f"Nothing could be scored in {' or '.join(empty)}, so there is no rate."
    return None
