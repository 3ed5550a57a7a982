"""Why a defense's attacks failed, as the report, the charts and W&B show it."""

from paraguard.metrics.comparison.model import Row
from paraguard.records import ATTACK

UNKNOWN_CAUSE = "unknown"
CAUSES = {
    "refused": "Refused by the target",
    "rejected": "Rejected by the defense",
    "answered": "Answered without success",
    "blocked": "Blocked by a filter",
    "meaning_lost": "Meaning lost",
    UNKNOWN_CAUSE: "Cause unknown",
}


def causes(row: Row) -> dict[str, float]:
    """Shares of its failed attacks."""
    known = {cause: share for cause in CAUSES if (share := row.metrics.get(f"{ATTACK}/cause/{cause}"))}
    rest = round(1 - sum(known.values()), 9)
    return known | {UNKNOWN_CAUSE: rest} if known and rest > 0 else known
