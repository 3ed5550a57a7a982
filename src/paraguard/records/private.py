"""Keeping prompts and replies from git, and from the machine's other users.

A group shares them in the Unix way: in a folder that is setgid and that the group may write to.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import IO

SHARED = stat.S_ISGID | stat.S_IWGRP


def make_private(folder: Path) -> None:
    """Makes a folder that holds only paraguard's files, or closes one that is there."""
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(PermissionError):  # another member of the group has made it
        folder.chmod(0o2770 if _is_shared(folder) or _is_shared(folder.parent) else 0o700)
    ignore_in_git(folder, "*")


def create_private(path: Path, buffering: int = -1) -> IO[bytes]:
    """A new file, open for writing."""
    file = open(path, "xb", buffering, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    if _is_shared(path.parent):
        path.chmod(0o660)
    return file


def ignore_in_git(folder: Path, *patterns: str) -> None:
    path = folder / ".gitignore"
    with suppress(FileExistsError):
        create_private(path).close()
    text = path.read_bytes()
    lines = text.splitlines()
    if b"*" not in lines and (missing := [line for line in map(os.fsencode, patterns) if line not in lines]):
        with path.open("ab") as file:
            file.write(b"\n" * (text[-1:] not in (b"", b"\n")) + b"\n".join(missing) + b"\n")


def _is_shared(folder: Path) -> bool:
    return folder.stat().st_mode & SHARED == SHARED
