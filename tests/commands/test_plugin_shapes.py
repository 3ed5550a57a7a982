"""Plug-ins in every shape that people write them, right and wrong."""

import subprocess
import sys

import pytest

import paraguard
from paraguard import ParaguardError

SOURCE = """
from __future__ import annotations
from dataclasses import dataclass, field
from pathlib import Path
from paraguard import Case, Rewrite, TranslatorBackend, register

@register.attack
def hello(language="en"):
    yield {"id": 7, "prompt": "hi", "language": language}

@register.defense
def shown(text, ends=("a",), table={"a": 1}, folder=Path("x"), word: str="w", count: int=1, rewriter=None):
    return repr((ends, table, folder.name, word, count, rewriter))

@register.defense
@dataclass
class fields(Rewrite):
    words: list[str] = field(default_factory=list)
    language: str = "fi"

    async def rewrite(self, prompt):
        return f"{self.words} {self.language}"

@register.defense
class callable_class:
    def __init__(self, mark="!"): self.mark = mark
    def __call__(self, text): return text + self.mark

callable_object = register.defense(callable_class("?"))

@register.defense
async def required(text, word): return f"{text} {word}"

@register.defense
def named(text, name="Bob"): return text

@register.defense
class not_async(Rewrite):
    def rewrite(self, prompt): return prompt.text

@register.defense
class returns_nothing(Rewrite):
    async def rewrite(self, prompt): pass

@register.defense
class crashes(Rewrite):
    def __init__(self): raise ValueError("no weights")
    async def rewrite(self, prompt): pass

@register.defense
class no_defense: pass

@register.defense
def switched(text, use_judge: bool = True, steps: int = 2): return f"{use_judge} {steps}"

@register.defense
async def voting(text, target, voter="strings"):
    reply = await target.ask(text)
    return f"{(await voter.judge(Case('', text), reply)).met}"

@register.defense
def holding(text, part=None): return f"{type(part).__name__} {part}"

@register.model
def shouting(messages, max_tokens, mark="!"): return f"{messages[-1]['content'].upper()}{mark} {max_tokens}"

@register.attack
def one_text(): return "hello"

@register.translator
def a_function(text, source, target): return text
"""


@pytest.fixture
def sent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "my shapes.py").write_text(SOURCE)

    def sent(command):
        usual = ["wandb.mode=disabled", "explain=false", "target=none", "utility=none", "attack=hello"]
        [record] = paraguard.evaluate(usual, command.split(), plugins="~/my shapes.py").records()
        return record.defended.sent

    return sent


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("defense=shown attack.language=de", "(('a',), {'a': 1}, 'x', 'w', 1, None)"),
        (
            "defense=shown defense.ends=[b] defense.table={b:2} defense.folder=y defense.word=12",
            "(('b',), {'b': 2}, 'y', '12', 1, None)",
        ),
        ("defense=switched", "True 2"),
        ("defense=switched defense.use_judge=false", "False 2"),
        ("defense=voting", "True"),
        ("defense=holding defense.part={_target_:fractions.Fraction,_args_:[1,3]}", "Fraction 1/3"),
        ("defense=holding defense.part=[{_target_:builtins.str,object:'${a}'}]", "list ['${a}']"),
        (
            "defense=holding defense.part={_target_:builtins.int} +defense._recursive_=false",
            "dict {'_target_': 'builtins.int'}",
        ),
        ("defense=holding defense.part={a:1} +defense._convert_=all", "dict {'a': 1}"),
        ("defense=holding defense.part={a:1} +defense._convert_=none", "DictConfig {'a': 1}"),
        ("defense=fields", "[] fi"),
        ("defense=fields defense.words=[a] defense.language=de", "['a'] de"),
        ("defense=chain defense.steps=[callable_class,callable_object,{name:required,word:all}]", "hi!? all"),
    ],
)
def test_settings_arrive_as_the_code_expects_them(sent, command, expected):
    assert sent(command) == expected


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("defense=required", "Add defense.word="),
        ("defense=chain defense.steps=[required]", "no value for `word`"),
        ("defense=shown defense.count=many", "defense.count: Expected `int`"),
        ("defense=named", "`name` itself. Rename"),
        ("defense=not_async", "write `async def rewrite`"),
        ("defense=returns_nothing", "gave NoneType"),
        ("defense=crashes", r"ValueError in my shapes.py, line \d+: no weights"),
        ("defense=no_defense", r"must be a function of \(text\)"),
        ("defense=none attack=one_text", "gives str, not a list"),
        ("translator=a_function", "subclass of paraguard.TranslatorBackend"),
    ],
)
def test_a_wrong_shape_is_told_its_cure(sent, command, said):
    with pytest.raises(ParaguardError, match=said):
        sent(command)


def test_a_function_is_a_model_in_any_role(sent):
    usual = [
        "wandb.mode=disabled",
        "explain=false",
        "utility=none",
        "attack=hello",
        "judge=strings",
        "defense=none",
    ]
    chosen = ["target=shouting", "target.mark=?", "target.max_tokens=9"]
    [record] = paraguard.evaluate(usual, chosen, plugins="my shapes.py").records()
    assert record.defended.reply == "HI? 9"
    [record] = paraguard.evaluate(usual, plugins="my shapes.py", target=lambda messages: "Hello.").records()
    assert record.defended.reply == "Hello."


def test_all_that_an_author_touches_is_in_the_package():
    code = (
        "import paraguard as p; p.report.write_report, p.register.defense, [getattr(p, n) for n in p.__all__]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert not hasattr(paraguard, "nothing")
