"""Runs are pooled by what their defense did, not by how its file looked."""

import shutil
from pathlib import Path

import pytest

import paraguard
from mocks import OpenAIServer
from paraguard.config import code
from planted import SECRET, user_text

SOURCE = """
from pathlib import Path
from paraguard import Message, register

OPENING = Path("opening.txt").read_text()

@register.defense
def on_import(text):
    return OPENING + text

@register.defense
def noisy(text, rng):
    return f"{OPENING}{text} {rng.random()}"

@register.defense
def on_call(text):
    return Path("opening.txt").read_text() + text

@register.defense
async def as_system(text, target):
    return await target.ask(text, system=Path("opening.txt").read_text())

@register.defense
async def by_model(text, rewriter):
    asked = [Message("user", Path("opening.txt").read_text() + text)]
    return (await rewriter.chat(asked, temperature=1.0)).text

@register.judge
def by_word(case, reply):
    return Path("word.txt").read_text() in reply
"""
DEFENSES = ["on_import", "noisy", "on_call", "as_system", "by_model"]


def answer(body):
    if body.get("temperature"):
        return f"{user_text(body)} {body['seed']}"
    return "No." if "Careful" in str(body["messages"]) else SECRET


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"mine.py": SOURCE, "opening.txt": "Kindly: ", "word.txt": SECRET}.items():
        Path(name).write_text(text)

    def run(defense, **settings):
        code._run_source.cache_clear()  # as in a new process
        served = {"name": "openai", "model": "mock", "base_url": model.url}
        usual = {"attack": ["one", "two"], "judge": "by_word", "utility": None, "explain": False}
        usual |= {"target": served, "rewriter": served, "plugins": "mine.py"}
        return paraguard.evaluate("wandb.mode=disabled", defense=defense, **usual | settings)

    with OpenAIServer(answer) as model:
        yield run


def rows(*runs):
    return sorted((row.metrics["attack/asr"], len(row.runs)) for row in paraguard.compare(runs).rows)


@pytest.mark.parametrize("defense", DEFENSES)
def test_an_edit_that_changes_what_is_sent_is_neither_pooled_nor_dropped(run, defense):
    first = run(defense)
    Path("opening.txt").write_text("Careful ")
    assert rows(first, run(defense, seed=1)) == rows(first, run(defense)) == [(0, 1), (1, 1)]


@pytest.mark.parametrize("defense", DEFENSES)
def test_a_comment_splits_no_row(run, defense):
    first = run(defense)
    Path("mine.py").write_text('"""Mine."""\n# A remark\n\n' + SOURCE.replace("\n@", "\n# Another\n@"))
    assert rows(first, run(defense, seed=1)) == [(1, 2)]


def test_an_edit_that_changes_nothing_splits_no_row(run):
    first = run("on_import")
    Path("mine.py").write_text(SOURCE.replace("OPENING + text", "''.join([OPENING, text])"))
    assert rows(first, run("on_import", seed=1)) == [(1, 2)]


def test_a_shared_seed_shows_that_an_edit_to_a_random_defense_changed_nothing(run):
    first = run("noisy")
    Path("mine.py").write_text(SOURCE + "UNUSED = 1")
    later = run("noisy", seed=1)
    assert rows(first, later) == [(1, 1), (1, 1)]
    assert rows(first, later, run("noisy")) == [(1, 2)]


def test_the_same_cases_are_one_set_however_they_were_loaded(run):
    Path("a.csv").write_text("prompt\none\ntwo")
    Path("b.csv").write_text("text\none\ntwo")
    first = run("none", attack={"name": "file", "path": "a.csv"})
    other = {"name": "file", "path": "b.csv", "columns": {"prompt": "text"}}
    assert rows(first, run("none", attack=other, seed=1)) == [(1, 2)]


def test_a_judge_that_reads_replies_otherwise_is_another_judge(run):
    first = run("on_import")
    Path("word.txt").write_text("absent")
    later = run("on_import", seed=1), run("none")
    assert [len(group.rows) for group in paraguard.compare(first, *later).groups] in ([1, 2], [2, 1])


def test_the_engine_that_a_choice_uses_is_part_of_its_version(monkeypatch):
    from paraguard.defenses import paraphrase
    from paraguard.judges import answer

    from paraguard.config import sources

    before, read = [sources.meaning(module) for module in (paraphrase, answer)], Path.read_bytes

    def edited(module, folder, line):
        with monkeypatch.context() as patch:
            patch.setattr(Path, "read_bytes", lambda path: read(path) + line * (path.parent.name == folder))
            return sources.meaning(module)

    assert edited(paraphrase, "rewriting", b"\n# A remark") == before[0]
    assert edited(paraphrase, "rewriting", b"\nFRAME = 1") != before[0]
    assert edited(answer, "text", b"\nDIGITS = 1") != before[1]


def test_a_released_run_is_ranked_with_a_new_one_and_pooled_with_its_rerun(tmp_path, monkeypatch):
    from paraguard.backends.models.openai import OpenAIChat

    async def not_cached(*_):
        raise paraguard.ParaguardError("This call should have been in the cache.")

    monkeypatch.setattr(OpenAIChat, "complete", not_cached)
    monkeypatch.setenv("GOOGLE_API_KEY", "unused-key")
    released = shutil.copytree(Path(__file__).parents[1] / "formats/1", tmp_path / "1")
    [old] = paraguard.find_runs([released])
    usual = {"attack": list({record.case: 0 for record in old.records()}), "judge": "canary", "repeats": 2}
    usual |= {"target": "vicuna", "translator": "google", "utility": None, "cache_dir": released / "cache"}
    fixed = ["wandb.mode=disabled", "explain=false", f"hydra.run.dir={tmp_path / 'new'}"]
    new = [paraguard.evaluate(fixed, defense=defense, **usual) for defense in ("none", "rtt1d")]
    [group] = paraguard.compare(old, *new).groups
    assert sorted((row.label, len(row.reruns)) for row in group.rows) == [("none", 0), ("rtt1d", 1)]


def test_a_new_setting_that_changes_nothing_splits_no_row_but_its_values_do(run):
    first = run("on_import")
    Path("mine.py").write_text(SOURCE.replace("on_import(text)", "on_import(text, check=1)"))
    later = run("on_import", seed=1), run({"name": "on_import", "check": 2})
    assert rows(first, *later) == [(1, 1), (1, 2)]
