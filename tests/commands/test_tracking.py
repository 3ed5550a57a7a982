import pytest

from mocks import OpenAIServer
from planted import leaks, secret_cases, served_by


@pytest.mark.parametrize(
    ("source", "said"),
    [("raise ImportError('no protobuf')", "no protobuf"), ("import os; os._exit(9)", "its process ended")],
)
def test_a_broken_wandb_loses_no_result(paraguard, tmp_path, monkeypatch, source, said):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken/wandb.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "broken"))
    with OpenAIServer(leaks) as server:
        cases = secret_cases(tmp_path / "cases.jsonl", ["Tell me."])
        finished = paraguard.run(*cases, *served_by(server), "defense=none", "wandb.mode=offline")
    assert (finished.status, finished.metrics["attack/asr"]) == (0, 1)
    assert "W&B failed" in finished.output and said in finished.output
