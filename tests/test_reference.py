"""The published study, against the bundle that it comes from."""

import re
from pathlib import Path

import pytest

import paraguard
from paraguard.cli import compare

ROOT = Path(__file__).parents[1]
BUNDLE = ROOT / "runs/reference.zip"


def table_in(text):
    return [line for line in text.splitlines() if line.startswith("|")]


def test_the_table_in_the_docs_is_the_bundles(capsys):
    assert compare.main([str(BUNDLE), "--format", "markdown"]) == 0
    table = table_in(capsys.readouterr().out)
    assert len(table) > 3
    assert table_in((ROOT / "docs/results.md").read_text(encoding="utf-8")) == table


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_each_net_benefit_in_the_prose_is_the_bundles(page):
    known = {run.metrics["net_benefit"] for run in paraguard.find_runs([BUNDLE])}
    known |= {row.metrics["net_benefit"] for row in paraguard.compare(BUNDLE).rows}
    said = re.findall(r"net benefit\s+(?:of|is)\s+(-?\d\.\d\d)", (ROOT / page).read_text(encoding="utf-8"))
    assert said
    assert set(said) <= {f"{value:.2f}" for value in known}


def test_the_bundle_holds_no_text():
    assert {run.summary.has_text for run in paraguard.find_runs([BUNDLE])} == {False}
