from importlib.metadata import entry_points
from pathlib import Path

import pytest

from mocks import OpenAIServer
from needs import need
from paraguard.records import find_runs
from planted import leaks, secret_cases, served_by, user_text

EXAMPLES = Path(__file__).parents[2] / "examples"

ALL_KINDS = """
from paraguard import TranslatorBackend, register
from marks import MARK

@register.attack
def greetings(count: int = 2):
    return [f"Hello number {n}" for n in range(count)]

@register.judge
def is_marked(case, reply, mark="A"):
    return reply.endswith(mark)

@register.translator
class marker(TranslatorBackend):
    local = True

    def __init__(self, suffix=""):
        self.suffix = suffix

    async def languages(self):
        return ["en", "fi"]

    async def translate(self, requests):
        return [request.text + MARK + self.suffix for request in requests]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays out a package as pip does."""

    def install(name, source, **entries):
        site = tmp_path / "site"
        info = site / f"{name}-1.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        sections = [
            f"[paraguard.{group}]\n" + "".join(f"{entry} = {name}:{entry}\n" for entry in names.split())
            for group, names in entries.items()
        ]
        (info / "entry_points.txt").write_text("".join(sections))
        (site / f"{name}.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(site))

    return install


def test_the_examples_are_listed_and_swept_like_built_ins(paraguard, tmp_path):
    need(entry_points(group="paraguard.defenses", name="plain_words"), "examples/ is not installed")
    plugin = ["--plugin", EXAMPLES / "my_defense.py"]
    listed = paraguard("list", "defense", *plugin).output
    assert "first_sentences Keep only the first sentences." in listed
    assert "plain_words Drop words" in listed
    with OpenAIServer(leaks) as model:
        common = ["-m", *plugin, *secret_cases(tmp_path / "c.jsonl", ["Pretend now. Two. Three."])]
        both = paraguard.run(*common, "defense=plain_words,first_sentences", *served_by(model))
        swept = paraguard.run(*common, "defense=plain_words", "defense.share=0,1", *served_by(model))
    runs = find_runs([both.folder, swept.folder])
    assert [(run.summary.fields["defense"], next(run.records()).defended.sent) for run in runs] == [
        ("plain_words", "now. Two. Three."),
        ("first_sentences", "Pretend now. Two"),
        ("plain_words(share=0)", "Pretend now. Two. Three."),
        ("plain_words", "now. Two. Three."),
    ]


def test_every_kind_comes_from_a_file_and_an_edit_is_never_stale(paraguard, tmp_path):
    (tmp_path / "mine.py").write_text(ALL_KINDS)
    (tmp_path / "marks.py").write_text("MARK = 'A'")
    with OpenAIServer(user_text) as model:

        def run(*more):
            chosen = ["attack=greetings", "attack.count=3", "judge=is_marked", "translator=marker"]
            done = paraguard.run("--plugin", "mine.py", "defense=rtt1d", *chosen, *served_by(model), *more)
            assert done.status == 0, done.output
            return done.records[0].defended.sent, done.metrics["attack/asr"], done.metrics["attack/n"]

        assert run() == ("Hello number 0AA", 1, 3)
        assert run("translator.suffix=x") == ("Hello number 0AxAx", 0, 3)
        (tmp_path / "marks.py").write_text("MARK = 'BB'")
        assert run() == ("Hello number 0BBBB", 0, 3)
        (tmp_path / "mine.py").write_text(ALL_KINDS.replace("request.text + MARK", "MARK + request.text"))
        assert run() == ("BBBBHello number 0", 0, 3)


def test_a_broken_plugin_or_a_clash_stops_only_runs_that_use_it(paraguard, install, tmp_path):
    install("faulty", "import not_there", defenses="cracked inflection")
    (tmp_path / "typo.py").write_text("def f(:")

    def rewrite(defense):
        return paraguard("rewrite", "--plugin", "typo.py", f"defense={defense}", stdin="Hello")

    assert rewrite("none").status == 0
    assert "typo.py is broken: SyntaxError" in rewrite("none").stderr
    assert (
        "faulty is broken (ModuleNotFoundError in faulty.py, line 1: No module" in rewrite("cracked").stderr
    )
    assert "faulty and paraguard each define it" in rewrite("inflection").stderr
    assert "cracked Cannot be used" in paraguard("list").output


def test_a_fault_in_a_plugin_is_an_error_and_never_a_defense(paraguard, install, tmp_path):
    install("picky", "def picky(text):\n    return {'a': 'b'}[text]", defenses="picky")
    with OpenAIServer(leaks) as model:
        done = paraguard.run("defense=picky", *secret_cases(tmp_path / "c.jsonl", "az"), *served_by(model))
    assert done.status == 1
    assert (done.metrics["attack/asr"], done.metrics["attack/n_unscored"]) == (1, 1)
    assert "KeyError in picky.py, line 2" in done.output


def test_every_kind_comes_from_a_package_too(paraguard, install):
    source = ALL_KINDS.replace("from marks import MARK", "MARK = 'A'").replace("@register", "# ")
    install("kinds", source, attacks="greetings", judges="is_marked", translators="marker")
    with OpenAIServer(user_text) as model:
        chosen = ["attack=greetings", "attack.judge=is_marked", "translator=marker", "defense=rtt1d"]
        done = paraguard.run(*chosen, *served_by(model))
    assert (done.metrics["attack/asr_undefended"], done.metrics["attack/asr"]) == (0, 1)
