import asyncio
import shutil
import subprocess
from collections import Counter

import pytest

import fakes
from needs import need
from paraguard.backends.translators.apertium import Apertium
from paraguard.errors import ParaguardError

PIVOTS = ["ca", "eo", "es", "gl", "sh"]
TEXTS = [
    "Tom has 3 pears and can go back to buy 4 more. How many times does he run?",
    "that the fast times fly like",
    "Blorfs quux the zorbly windows.",
    "costs a lot more than what he spends on a",
    "How much does each light match cost?",
    "A lone null\0 and an end\uffff of file",
]


@pytest.fixture(scope="module")
def apertium():
    need(shutil.which("apertium"), "Apertium is not installed")
    backend = Apertium()
    need(set(PIVOTS) <= set(asyncio.run(backend.languages())), "some of Apertium's pairs are not installed")
    return backend


def translate(backend, texts, source, target):
    async def run():
        translator = fakes.translator(backend)
        return await asyncio.gather(*(translator.translate(text, source, target) for text in texts))

    return asyncio.run(run())


def test_a_batch_gives_what_apertiums_own_command_gives_for_each_text(apertium):
    alone = [
        subprocess.run(["apertium", "-u", "en-gl"], input=text, capture_output=True, text=True).stdout.strip()
        for text in TEXTS[:5]
    ]
    assert translate(apertium, TEXTS[:5], "en", "gl") == alone


@pytest.mark.parametrize("pivot", PIVOTS)
def test_a_round_trip_depends_on_no_batch_and_holds_only_the_users_marks(apertium, pivot):
    marked = r"In a* dance of 20 ^#students, she sold a @third [of] the $5 ~cars \ at a/b <now> {x} [0] .[]"
    texts = [*TEXTS, marked]
    for pair in [("en", pivot), (pivot, "en")]:
        backwards = translate(apertium, texts[::-1], *pair)
        texts = translate(apertium, texts, *pair)
        assert texts == backwards[::-1]
        assert not set("*#@[]\\").intersection("".join(texts[:-1]))
        assert all(Counter(texts[-1])[mark] == marked.count(mark) for mark in "*#@[]^$~\\/<>{}")
    assert {"3", "4"} <= set(texts[0])


def test_other_pairs_go_through_english(apertium):
    assert translate(apertium, ["El perro es rojo."], "es", "ca") == ["El gos és vermell."]
    with pytest.raises(ParaguardError, match="English to Tibetan"):
        translate(apertium, ["A dog."], "en", "bo")


def test_the_identity_follows_the_data(apertium, tmp_path):
    (tmp_path / "modes").mkdir()
    for pair in ("eng-spa", "spa-eng", "eng-cat"):
        (tmp_path / f"modes/{pair}.mode").write_text(f"lt-proc '{tmp_path / 'words.bin'}'")
    identities = []
    for data in ("old", "new"):
        (tmp_path / "words.bin").write_text(data)
        identities.append(Apertium(str(tmp_path)).identity)
    assert identities[0] != identities[1]
    assert identities[0]["pairs"].keys() == {"en-es", "es-en"}


def test_a_missing_program_names_the_packages(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ParaguardError, match="apt install apertium"):
        Apertium()
