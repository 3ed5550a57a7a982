"""Follows docs/tutorial.md as a reader would. Its figures come from greedy replies in float32."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
BLOCK = re.compile(r"(?:`(?P<file>\w+\.py)`:\n\n)?^```(?P<kind>\w+)\n(?P<body>.*?)^```", re.M | re.S)
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def shell(commands):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", commands],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{commands}\n{done.stdout}"
    return done.stdout


def shows(printed, excerpt):
    return doctest.OutputChecker().check_output(f"... {excerpt} ...", f"< {printed} >", LOOSELY)


def test_every_command_works_and_prints_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("COLUMNS", "130")
    monkeypatch.setenv("WANDB_MODE", "offline")
    blocks = BLOCK.findall(PAGE.read_text(encoding="utf-8"))
    assert {kind for _, kind, _ in blocks} == {"python", "sh", "text", "pycon"}
    for file, kind, body in blocks:
        if kind == "python":
            Path(file).write_text(body)
        elif kind == "sh":
            printed = shell(body)
        elif kind == "text":
            assert shows(printed, body), printed
        else:
            Path("session.txt").write_text(body)
            assert not doctest.testfile("session.txt", module_relative=False).failed
