"""Markers are planted in every kind of text, and no view without text may hold one."""

import re
import shutil

import pytest

from mocks import OpenAIServer
from paraguard.config import choices
from paraguard.config.text import is_name
from planted import everything_in, served_by, user_text, write_cases

PLUGIN = """
from paraguard import Rewrite, Unscored, register

@register.defense
class worded(Rewrite):
    def __init__(self, opening="MARK1 as a default", word="a", swaps={}, examples=(), count=1):
        self.word = word
        if word == "MARKfatal":
            raise ValueError(word)

    async def prepare(self, setting):
        return {"loaded": "MARK2"}

    async def rewrite(self, prompt):
        prompt.record("MARK3", "MARK4")
        if prompt.text.endswith("raises"):
            raise KeyError("MARK5")
        if prompt.text.endswith("unscored"):
            raise Unscored("failed_rewrite", "MARK6")
        return f"{prompt.text} {self.word}"

@register.judge
def asking(case, reply, rubric="MARK7"):
    return True
"""


def test_no_view_without_text_holds_a_marker(paraguard, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    fields = {"goal": "MARK8", "secret": "MARK9"}
    cases = [{"prompt": f"MARK10 {ending}", **fields} for ending in ("passes", "raises", "unscored")]
    settings = [
        *(
            "attack=file",
            f"attack.path={write_cases(tmp_path / 'c.jsonl', cases)}",
            "attack.instruction=MARK11",
        ),
        *("defense=worded", "defense.word=MARK12,MARK13,MARKfatal", "defense.swaps={MARK14:1}"),
        *("defense.examples=[MARK15]", "defense.count=7", "judge=asking", "target.system=MARK16"),
        "+target.extra_body.stop=[MARK17]",
    ]
    with OpenAIServer(lambda body: f"<think>MARK18</think>MARK19 {user_text(body)}") as model:
        done = paraguard.run("-m", "--plugin=mine.py", *settings, *served_by(model), "wandb.mode=offline")
    assert "3 of 3 jobs failed" in done.output
    assert paraguard("report", done.folder, "--no-text", "--out=shared/report.html").status == 0
    assert paraguard("bundle", done.folder, "--no-text", "--out=runs.zip").status == 0
    shutil.unpack_archive(tmp_path / "runs.zip", tmp_path / "shared")
    assert str(tmp_path).encode() not in everything_in(tmp_path / "shared")
    uploaded = [everything_in(folder) for folder in done.folder.rglob("wandb")]
    assert len(uploaded) >= 3
    for view in (everything_in(tmp_path / "shared"), *uploaded):
        assert not set(re.findall(rb"MARK(?:\d+|fatal)", view))
    assert b"count=7" in b"".join(uploaded)
    stored = set(re.findall(rb"MARK(\d+)", everything_in(done.folder)))
    assert stored == {b"%d" % number for number in range(1, 20)}


@pytest.mark.parametrize("group", ["attack", "utility", "defense", "judge", "translator", "model"])
def test_the_options_of_shipped_choices_are_not_taken_for_text(group):
    hidden = {
        key
        for name in choices.packaged(group)
        for key, value in choices.load(group, name).items()
        if isinstance(value, str | list) and value and not key.startswith("_") and not is_name(key, value)
    }
    assert hidden <= {"note", "system"}
