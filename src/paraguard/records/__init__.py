"""Stored runs. Metrics, W&B, comparisons and reports are all functions of what is stored."""

from paraguard.records.files import write_atomically, write_records, write_summary
from paraguard.records.formats import (
    ATTACK,
    FAILURE,
    FORMAT_VERSION,
    SAMPLES,
    SUMMARY,
    Attempt,
    Change,
    Failure,
    FailureCause,
    Metrics,
    Record,
    Summary,
    Usage,
)
from paraguard.records.reading import Run, failed_jobs, find_runs, read_records, read_run

__all__ = [
    "ATTACK",
    "FAILURE",
    "FORMAT_VERSION",
    "SAMPLES",
    "SUMMARY",
    "Attempt",
    "Change",
    "Failure",
    "FailureCause",
    "Metrics",
    "Record",
    "Run",
    "Summary",
    "Usage",
    "failed_jobs",
    "find_runs",
    "read_records",
    "read_run",
    "write_atomically",
    "write_records",
    "write_summary",
]  # fmt: skip
