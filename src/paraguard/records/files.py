"""Writing files whole. `paraguard.run.store` decides where a run may be written."""

import re
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from paraguard.records.formats import SAMPLES, SUMMARY, Summary
from paraguard.records.private import create_private, ignore_in_git
from paraguard.records.reading import Run, checksum, read_lines


def write_records(folder: Path, records: Iterable[Struct]) -> None:
    encoder = msgspec.json.Encoder()
    write_atomically(folder / SAMPLES, (encoder.encode(record) + b"\n" for record in records), private=True)


def write_summary(folder: Path, summary: Summary) -> Run:
    """After the records, which it vouches for."""
    if (folder / SAMPLES).exists():
        summary = replace(summary, samples_sha256=checksum(read_lines(folder)))
    write_atomically(
        folder / SUMMARY, [msgspec.json.format(msgspec.json.encode(summary)), b"\n"], private=True
    )
    return Run(folder, summary)


def write_atomically(path: Path, chunks: Iterable[bytes], *, private: bool = False) -> None:
    """A reader sees the whole file or none of it. A file that holds prompts or replies is `private`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if private:
        ignore_in_git(path.parent, "/" + re.sub(r"[\[*?\\]", r"\\\g<0>", path.name))
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        with create_private(partial) if private else partial.open("xb") as file:
            file.writelines(chunks)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
