"""The `paraguard` fixture: the command line, in a process and a folder of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from paraguard.cli import main
from paraguard.records import read_records


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str
    folder: Path | None = None

    @property
    def output(self):
        """Both streams, without the terminal's line wrapping."""
        return " ".join((self.stdout + self.stderr).split())

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def metrics(self):
        return self.summary["metrics"]

    @property
    def records(self):
        return list(read_records(self.folder))


class Command:
    def __init__(self, folder):
        self.folder = folder
        self.runs = 0

    def __call__(self, *arguments, stdin=""):
        done = subprocess.run(
            self.line(*arguments), cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=600
        )
        return Finished(done.returncode, done.stdout, done.stderr)

    def line(self, *arguments):
        return [sys.executable, "-m", "paraguard", *map(str, arguments)]

    def run(self, *overrides):
        """`paraguard run` into a new folder, with quick retries, and no W&B or utility set unless named."""
        self.runs += 1
        folder = self.folder / "runs" / str(self.runs)
        defaults = {
            "wandb.mode": "disabled",
            "backoff": 0.01,
            "hydra.run.dir": folder,
            "hydra.sweep.dir": folder,
        }
        named = {str(override).split("=")[0] for override in overrides}
        if "experiment" not in named:
            defaults |= {"utility": "none", "explain": "false"}
        rest = [f"{key}={value}" for key, value in defaults.items() if key not in named]
        finished = self("run", *overrides, *rest)
        finished.folder = folder
        return finished


class InProcess(Command):
    """The same through `main`, which spares each command the start of an interpreter."""

    def __init__(self, folder, monkeypatch, capsys):
        super().__init__(folder)
        self.monkeypatch, self.capsys = monkeypatch, capsys
        monkeypatch.chdir(folder)
        monkeypatch.setenv("HYDRA_FULL_ERROR", "1")  # as `run` leaves it

    def __call__(self, *arguments):
        self.monkeypatch.setattr(sys, "argv", ["paraguard", *map(str, arguments)])
        self.capsys.readouterr()
        return Finished(main(), *self.capsys.readouterr())


@pytest.fixture
def in_process(tmp_path, monkeypatch, capsys):
    return InProcess(tmp_path, monkeypatch, capsys)


@pytest.fixture
def paraguard(tmp_path):
    return Command(tmp_path)
