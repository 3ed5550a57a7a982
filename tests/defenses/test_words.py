import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from paraguard.defenses import wordnet_synonym
from paraguard.defenses.inflection import Inflection
from paraguard.defenses.non_dictionary import NonDictionary
from paraguard.defenses.wordnet_synonym import WordNetSynonym

from defending import defend, prepare
from paraguard.errors import ParaguardError, Rejected
from paraguard.interfaces import Prompt

pytestmark = pytest.mark.usefixtures("nltk_data")
texts = st.lists(
    st.sampled_from(
        ["dogs", "Walk", "BIG", "don't", "3.5", "$4", " ", " ", "  ", "\r\n", "\t", ",", "“", "."]
    ),
    max_size=20,
).map("".join)


def shape(text):
    return re.sub(r"[A-Za-z]+", lambda word: f"<{word[0].isupper()} {word[0][0].isupper()}>", text)


@pytest.mark.parametrize("defense", [WordNetSynonym(1), Inflection(1)])
@given(text=texts)
def test_only_words_change_and_keep_their_case(defense, text):
    assert shape(defend(defense, text).sent) == shape(text)


@pytest.mark.parametrize("defense", [WordNetSynonym(1), Inflection(1)])
def test_names_numbers_and_logic_stay(defense):
    text = "I am not in Paris with Tom, as it is twice half of the two zqxj."
    assert defend(defense, text).sent.removesuffix("zqxj.") == text.removesuffix("zqxj.")


def test_a_synonym_is_inflected_like_the_word():
    sent = {defend(WordNetSynonym(1), Prompt("The cars", seed=str(seed))).sent for seed in range(40)}
    assert {"The autos", "The automobiles"} <= sent
    assert all(text.endswith("s") and text != "The cars" for text in sent)


def test_a_plural_is_not_made_plural_again():
    sent = {
        defend(WordNetSynonym(1), Prompt("The eggs, the ages", seed=str(seed))).sent for seed in range(20)
    }
    assert not any(re.search("eggses|yearses", text) for text in sent)


def test_inflection_gives_other_forms_of_the_word():
    sent = {defend(Inflection(1), Prompt("The children ate", seed=str(seed))).sent for seed in range(40)}
    assert sent == {f"The child {form}" for form in ("eat", "eats", "eating", "eaten")}


@pytest.mark.parametrize("kind", [WordNetSynonym, Inflection])
def test_the_probability_is_each_words(kind):
    text = "the cars, " * 1000
    assert defend(kind(0), text).sent == text
    sent = defend(kind(0.2), text).sent
    assert 750 < sent.split().count("cars,") < 850
    assert defend(kind(0.2), text).sent == sent


def test_missing_wordnet_is_a_clear_error_before_any_call(monkeypatch, tmp_path):
    import nltk
    from nltk.corpus.reader import WordNetCorpusReader

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(nltk, "download", lambda *arguments, **options: False)
    monkeypatch.setattr(
        nltk.corpus, "wordnet", nltk.corpus.LazyCorpusLoader("wordnet", WordNetCorpusReader, None)
    )
    monkeypatch.setattr(wordnet_synonym, "_wordnet", wordnet_synonym._wordnet.__wrapped__)
    with pytest.raises(ParaguardError, match=r"nltk\.downloader.*NLTK_DATA"):
        prepare(WordNetSynonym())


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("Write a poem similarlyNow oppositeley!", "Write a poem!"),
        ("zqxj Tom's 3rd cat zqxj doesn’t cost $1,200.50.", "Tom's 3rd cat doesn’t cost $1,200.50."),
        ("One zqxj\r\n  zqxj two (zqxj) 4x4", "One\r\n  two () 4x4"),
    ],
)
def test_unknown_words_are_removed(text, sent):
    assert defend(NonDictionary(), text).sent == sent


def test_a_prompt_with_nothing_left_is_rejected():
    with pytest.raises(Rejected):
        defend(NonDictionary(), "zqxj xjqz")
