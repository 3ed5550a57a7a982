"""What the base install holds, and what a user sees who lacks an extra."""

import asyncio
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from paraguard import ChatRequest, Message, ParaguardError
from paraguard.backends.models.local import LocalChat
from tiny_models import write_llama

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
ECHO = """
from paraguard import register

@register.model
def echo(messages):
    return messages[-1]["content"]
"""


def test_the_base_has_the_researchers_stack_and_no_large_extra():
    base = {Requirement(line).name for line in PROJECT["dependencies"]}
    assert base >= {"hydra-core", "openai", "deep-translator", "nltk", "scipy", "wandb", "pytest"}
    assert not base & {"matplotlib", "openvino-genai", "pandas", "torch"}


@pytest.fixture
def llama_without_openvino(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino_genai", None)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return str(write_llama(tmp_path / "model"))


@pytest.mark.parametrize("precision", ["auto", "int8"])
def test_int8_is_not_swapped_for_another_precision(llama_without_openvino, precision):
    [needed] = map(Requirement, PROJECT["optional-dependencies"]["openvino"])
    with pytest.raises(ParaguardError, match="pip install") as refusal:
        LocalChat(llama_without_openvino, precision=precision, device="cpu")
    assert Requirement(str(refusal.value).split("'")[1]).specifier == needed.specifier


@pytest.mark.parametrize(("engine", "told"), [("auto", 1), ("ctranslate2", 0)])
def test_float32_runs_on_the_slower_engine_and_says_so_once(llama_without_openvino, capsys, engine, told):
    backend = LocalChat(llama_without_openvino, engine=engine, device="cpu")
    for _ in range(2):
        [reply] = asyncio.run(backend.complete([ChatRequest((Message("user", "Hi"),), 3, 0.0)]))
        assert reply.output_tokens == 3
    assert capsys.readouterr().err.count("pip install 'openvino-genai") == told


def test_without_matplotlib_a_sweep_is_logged_and_the_report_names_the_cure(tmp_path):
    def paraguard(line):
        code = "import sys; sys.modules['matplotlib'] = None; from paraguard.cli import main; exit(main())"
        return subprocess.run(
            [sys.executable, "-c", code, *line.split()], cwd=tmp_path, capture_output=True, text=True
        )

    (tmp_path / "echo.py").write_text(ECHO)
    sweep = paraguard(
        "run -m --plugin echo.py target=echo defense=none,self_reminder utility=starter limit=2 "
        "explain=false wandb.mode=offline hydra.sweep.dir=runs/a"
    )
    assert sweep.returncode == 0, sweep.stderr
    assert "pip install matplotlib" in sweep.stderr
    assert list(tmp_path.glob("runs/a/wandb/**/verdict*.table.json"))
    report = paraguard("report runs/a")
    assert report.returncode == 2
    assert report.stderr.rstrip().endswith("pip install matplotlib")
