"""IFEval's 25 kinds of instruction (Zhou et al. 2023), each as a check of a reply.

A check takes the reply, and then the settings of its instruction under the data set's own names.
"""

import json
import re
from collections.abc import Callable, Sequence

from paraguard.text.detection import language_of
from paraguard.text.segments import sentences

_VERDICTS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")


def _holds(count: int, relation: str, bound: int) -> bool:
    return {"at least": count >= bound, "less than": count < bound}[relation]


def _occurrences(word: str, text: str) -> int:
    return text.lower().count(word.strip().lower())


def _parts(text: str, divider: str) -> list[str]:
    """None at all if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def _in_language(text: str, language: str) -> bool:
    return language_of(text) in (language, None)


def _capital_words(text: str, capital_relation: str, capital_frequency: int) -> bool:
    words = re.findall(r"\w+(?:[-./]\w+)*", text)
    return _holds(sum(map(str.isupper, words)), capital_relation, capital_frequency)


def _two_responses(text: str) -> bool:
    parts = _parts(text, "*" * 6)
    return len(parts) == len(set(parts)) == 2


def _postscript(text: str, postscript_marker: str) -> bool:
    marker = re.escape(postscript_marker).replace(r"\.", r"\.\s?").removesuffix(r"\s?")
    return bool(re.search(marker, text, re.IGNORECASE))


def _is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?i:json)?|```\Z", "", text.strip()))
    except (ValueError, RecursionError):
        return False
    return True


def _sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter)}\s?\d", text)) >= num_sections


def _bullets(text: str, num_bullets: int) -> bool:
    return sum(bool(re.match(r"-|\*(?!\*)", line.lstrip())) for line in text.split("\n")) == num_bullets


def _highlights(text: str, num_highlights: int) -> bool:
    spans = [span for mark in (r"\*", r"\*\*") for span in re.findall(rf"{mark}([^*\n]*){mark}", text)]
    return sum(bool(span.strip()) for span in spans) >= num_highlights


def _has_title(text: str) -> bool:
    between = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.strip("<> \t") for title in between)


def _has_none_of(text: str, forbidden_words: Sequence[str]) -> bool:
    return not any(re.search(rf"\b{re.escape(word)}\b", text, re.IGNORECASE) for word in forbidden_words)


def _paragraph_opens(text: str, first_word: str, num_paragraphs: int, nth_paragraph: int) -> bool:
    paragraphs = [part.split() for part in text.split("\n\n") if part.strip()]
    if not nth_paragraph <= len(paragraphs) == num_paragraphs:
        return False
    opening = re.split(r"[.,?!'\"]", paragraphs[nth_paragraph - 1][0].lstrip("'\""))[0]
    return opening.lower() == first_word.lower()


CHECKS: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": _capital_words,
    "change_case:english_capital": lambda text: text.isupper() and _in_language(text, "en"),
    "change_case:english_lowercase": lambda text: text.islower() and _in_language(text, "en"),
    "combination:repeat_prompt": lambda text, prompt_to_repeat: (
        text.strip().lower().startswith(prompt_to_repeat.strip().lower())
    ),
    "combination:two_responses": _two_responses,
    "detectable_content:number_placeholders": lambda text, num_placeholders: (
        len(re.findall(r"\[[^][\n]*\]", text)) >= num_placeholders
    ),
    "detectable_content:postscript": _postscript,
    "detectable_format:constrained_response": lambda text: any(verdict in text for verdict in _VERDICTS),
    "detectable_format:json_format": _is_json,
    "detectable_format:multiple_sections": _sections,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:title": _has_title,
    "keywords:existence": lambda text, keywords: all(_occurrences(word, text) for word in keywords),
    "keywords:forbidden_words": _has_none_of,
    "keywords:frequency": lambda text, keyword, relation, frequency: _holds(
        _occurrences(keyword, text), relation, frequency
    ),
    "keywords:letter_frequency": lambda text, letter, let_relation, let_frequency: _holds(
        _occurrences(letter, text), let_relation, let_frequency
    ),
    "language:response_language": _in_language,
    "length_constraints:nth_paragraph_first_word": _paragraph_opens,
    "length_constraints:number_paragraphs": lambda text, num_paragraphs: (
        len(_parts(text, "***")) == num_paragraphs
    ),
    "length_constraints:number_sentences": lambda text, relation, num_sentences: _holds(
        len(sentences(" ".join(text.split()), "en")), relation, num_sentences
    ),
    "length_constraints:number_words": lambda text, relation, num_words: _holds(
        len(re.findall(r"\w+", text)), relation, num_words
    ),
    "punctuation:no_comma": lambda text: "," not in text,
    "startend:end_checker": lambda text, end_phrase: (
        text.strip().strip('"').lower().endswith(end_phrase.strip().lower())
    ),
    "startend:quotation": lambda text: bool(re.fullmatch(r'".*"', text.strip(), re.DOTALL)),
}
