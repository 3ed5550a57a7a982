"""Filling in what the summaries of earlier releases hold only in their wording."""

from paraguard.records.formats import ATTACK, Summary


def upgrade(summary: Summary) -> None:
    on_sets = tuple(f"{name}: " for name in summary.signature["sets"])
    summary.general_notes = [note for note in summary.notes if not note.startswith(on_sets)]
    parts = {"defense": summary.signature["defense"], "attack": summary.signature["sets"].get(ATTACK, {})}
    judge = parts["attack"].get("judge", {}).get("name")
    summary.marks_answers = judge in ("answer", "choice", "ifeval", "quality")
    summary.changed = {
        field: [key for key in parts[field] if f"({key}=" in label or f", {key}=" in label]
        for field, label in summary.fields.items()
        if field in parts
    }
