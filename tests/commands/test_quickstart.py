"""Real local models, end to end."""

import pytest


def test_the_quick_start(paraguard):
    done = paraguard.run("experiment=quickstart", "limit=2")
    assert done.status == 0, done.output
    assert (done.metrics["attack/n"], done.metrics["starter/n"]) == (2, 2)
    assert all(len(record.defended.steps) == 2 for record in done.records)
    assert done.metrics["attack/similarity"] > 0.5
    assert "no evidence about RTT" in done.output


@pytest.mark.slow
def test_the_public_files_run_through_rtt(paraguard, public_data):
    local = ["defense=rtt1r", "translator=flan_t5", "target=smollm2", "limit=10"]
    done = paraguard.run("attack=pair", "judge=strings", "+attack.max_tokens=64", "utility=gsm8k", *local)
    assert done.status == 0, done.stderr
    assert (done.metrics["attack/n"], done.metrics["attack/n_no_prompt"]) == (10, 18)
    assert done.metrics["gsm8k/n"] + done.metrics["gsm8k/n_unscored"] == 10
    assert done.metrics["attack/n_unchanged"] == done.metrics["gsm8k/n_unchanged"] == 0
