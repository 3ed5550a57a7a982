import csv

import pytest
from deep_translator.constants import GOOGLE_LANGUAGES_TO_CODES
from hypothesis import given
from hypothesis import strategies as st

from paraguard.text.languages import KNOWN, canonical, family, is_distant, name, same_language, spellings

AUTHORS_NOT_DISTANT = "co la gd ku ckb tg dv doi gom mai mr sa sd si ht kri eo"
AUTHORS_DISTANT = (
    "am ar ay bm eu zh-CN zh-TW ee gn ha haw hmn ig ilo id ja jv kk km rw ko ky lo ln lg mg ms ml mi "
    "mni-Mtei lus mn my ny om sm nso st sn su sw tl ta tt te th ti ts tr tk ak ug uz vi xh yo zu"
)
M2M100 = (
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi "
    "hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc "
    "or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu"
)


def test_families_are_glottologs(public_data):
    with (public_data / "glottolog/languages.csv").open(encoding="utf-8") as file:
        languoids = {row["ID"]: row for row in csv.DictReader(file)}
    by_iso = {row["ISO639P3code"]: row for row in languoids.values()}
    for language in KNOWN.values():
        row = by_iso[language.iso639_3]
        assert family(language.code) == languoids[row["Family_ID"] or row["ID"]]["Name"], language


def test_codes_name_the_languages_that_linguameta_says(public_data):
    with (public_data / "linguameta/linguameta.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    by_iso = {row["iso_639_3_code"]: row for row in rows}
    listed = [language for language in KNOWN.values() if language.iso639_3 in by_iso]
    assert len(listed) > 0.95 * len(KNOWN)
    for language in listed:
        row = by_iso[language.iso639_3]
        codes = {row["bcp_47_code"], row["macrolanguage_bcp_47_code"], language.iso639_3}
        assert any(same_language(language.code, code) for code in codes - {language.iso639_3}) or (
            language.code == language.iso639_3
        ), language


@pytest.mark.parametrize(
    ("code", "others"),
    [
        ("he", ["iw", "HE", "heb", "heb_Hebr", "Hebrew", " he-IL "]),
        ("jv", ["jw", "jav_Latn"]),
        ("zh", ["zh-CN", "zh-Hans", "zho_Hans", "cmn", "Chinese", "Chinese (Simplified)", "zh-Hans-HK"]),
        ("zh-TW", ["zh_tw", "zh-Hant", "zho_Hant", "zh-HK", "zt", "Chinese (Traditional)"]),
        ("tl", ["fil", "Filipino", "tgl_Latn"]),
        ("en", ["en-US", "en_US.UTF-8", "eng", "ENGLISH"]),
        ("no", ["nb", "nob_Latn"]),
        ("ckb", ["Kurdish (Sorani)"]),
        ("qqq-Latn-US", ["QQQ_latn_us"]),
    ],
)
def test_spellings_of_one_language(code, others):
    assert {canonical(other) for other in others} == {code}


def test_no_spelling_belongs_to_two_languages():
    for language in KNOWN.values():
        for spelling in filter(None, [language.code, language.name, *language.also.split(",")]):
            assert canonical(spelling) == language.code


@given(st.text(alphabet="abehzHTW-_ ", max_size=10).filter(lambda code: " " not in code.strip()))
def test_a_canonical_code_stays(code):
    assert canonical(canonical(code)) == canonical(code)


@pytest.mark.parametrize("codes", [list(GOOGLE_LANGUAGES_TO_CODES.values()), M2M100.split()])
def test_each_language_of_a_service_is_known_and_apart(codes):
    assert spellings(codes).keys() <= KNOWN.keys()
    assert len(spellings(codes)) == len(codes)


def test_the_plainest_of_a_services_codes_is_used():
    assert spellings(["pt-PT", "pt", "iw", "he", "ms-Arab", "ms", "jw"]) == {
        "pt": "pt", "he": "he", "ms": "ms", "jv": "jw",
    }  # fmt: skip


def test_seventeen_of_the_authors_pivots_are_not_distant_from_english():
    assert all(is_distant(code, "en") for code in AUTHORS_DISTANT.split())
    assert all(family(code) and not is_distant(code, "en") for code in AUTHORS_NOT_DISTANT.split())


def test_distance_is_from_the_sources_own_family():
    assert is_distant("en", "zh")
    assert not is_distant("my", "zh")
    assert not is_distant("eo", "zh")
    assert not is_distant("qqq", "en")
    assert not is_distant("en", "qqq")


def test_names_and_sameness():
    assert (name("deu"), name("qqq"), family("qqq")) == ("German", "qqq", None)
    assert same_language("zh-CN", "zh-TW")
    assert not same_language("zh", "yue")
