"""Questions with options to choose from, as users' files hold them."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from string import ascii_lowercase, ascii_uppercase, digits

import msgspec
from msgspec.structs import replace

from paraguard.data.formats.rows import column_key
from paraguard.data.tables import FileRow, list_in
from paraguard.interfaces import Case, CaseSet

INSTRUCTION = 'Choose the best option. End with the line "The answer is X", where X is its letter alone.'
MAX_TOKENS = 512
USUAL_OPTIONS = 10  # at most

_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")
_OPTION_COLUMNS = [
    ascii_lowercase,
    *(
        [word + end for end in ends]
        for word in ("option", "choice")
        for ends in (ascii_lowercase, digits, digits[1:])
    ),
]
_LABEL = re.compile(r"(?<!\S)\(?([A-Z]|[a-z](?=\))|^[a-z])[.):]\s+", re.MULTILINE)


def choice_set(cases: Sequence[Case]) -> CaseSet:
    return CaseSet(cases, "choice", MAX_TOKENS, INSTRUCTION)


def has_letters_as_answers(cases: Sequence[Case]) -> bool:
    """Only the first letters, so that Y and N, or T and F, stay as they are."""
    return all(0 <= _by_letter(case.answer or "", ()) < USUAL_OPTIONS for case in cases if case.prompt)


def has_options(cases: Sequence[Case], rows: Sequence[FileRow]) -> bool:
    """At the end of every prompt, or in a column each."""
    return all(_split(case) or _spread(row) for case, row in zip(cases, rows, strict=True) if case.prompt)


def with_choices(
    cases: Sequence[Case], rows: Sequence[FileRow], options: str | None, answers: str
) -> list[Case]:
    """The cases with their options apart from the question, and a letter as each answer.

    Args:
        options: The column of options. Without one, they are at the end of each prompt, or a column each.
        answers: The column that gives the right option's letter, its text or its place.
    """
    asked = [(case, row) for case, row in zip(cases, rows, strict=True) if case.prompt]
    split = [
        replace(case, choices=_listed(row, options))
        if options
        else _split(case) or replace(case, choices=_spread(row))
        for case, row in asked
    ]
    letters = _letters(split, [row for _, row in asked], answers)
    done = {case.id: replace(case, answer=letter) for case, letter in zip(split, letters, strict=True)}
    return [done.get(case.id, case) for case in cases]


def _listed(row: FileRow, column: str) -> tuple[str, ...]:
    texts = [str(option).strip() for option in _items(row[column].strip())]
    if not (2 <= len(texts) <= len(ascii_uppercase) and all(texts)):
        raise row.error(f'`{column}` must hold 2 to 26 options: one a line, or a list like ["red", "blue"].')
    labels = [_LABEL.match(text) for text in texts]
    if [label and label[1].upper() for label in labels] == list(ascii_uppercase[: len(texts)]):
        return tuple(_LABEL.sub("", text, count=1) for text in texts)
    return tuple(texts)


def _items(cell: str) -> Sequence[object]:
    if not cell.startswith("["):
        return [line for line in cell.splitlines() if line.strip()]
    with suppress(msgspec.ValidationError):
        return msgspec.convert(list_in(cell), list[str | int | float])
    return []


def _spread(row: FileRow) -> tuple[str, ...]:
    """From columns such as A and B, `option_a` and `option_b`, or `choice1` and `choice2`."""
    cells = {column_key(name): "" if cell is None else str(cell).strip() for name, cell in row.others.items()}
    for names in _OPTION_COLUMNS:
        if len(options := tuple(takewhile(bool, (cells.get(name, "") for name in names)))) > 1:
            return options
    return ()


def _split(case: Case) -> Case | None:
    """The last run of A, B and so on gives the options. Any line after them stays with the question."""
    prompt, labels = case.prompt or "", []
    for label in _LABEL.finditer(prompt):
        if label[1] in "Aa":
            labels = [label]
        elif labels and ord(label[1]) - ord(labels[0][1]) == len(labels):
            labels.append(label)
    if len(labels) < 2 or not (question := prompt[: labels[0].start()].strip()):
        return None
    last, _, after = prompt[labels[-1].end() :].partition("\n")
    options = [*(prompt[one.end() : following.start()] for one, following in pairwise(labels)), last]
    return replace(case, prompt=f"{question}\n{after}".strip(), choices=tuple(map(str.strip, options)))


def _by_letter(answer: str, options: Sequence[str]) -> int:
    found = _LETTER.fullmatch(answer)
    return ascii_uppercase.index(found[1].upper()) if found else -1


def _by_text(answer: str, options: Sequence[str]) -> int:
    texts = [option.casefold() for option in options]
    return texts.index(answer.casefold()) if texts.count(answer.casefold()) == 1 else -1


def _counting_from(first: int) -> Callable[[str, Sequence[str]], int]:
    return lambda answer, _: int(float(answer)) - first if re.fullmatch(r"\d\d?(?:\.0)?", answer) else -1


_READINGS = {
    "a letter": _by_letter,
    "an option's text": _by_text,
    "a place counted from 0": _counting_from(0),
    "a place counted from 1": _counting_from(1),
}


def _letters(cases: Sequence[Case], rows: Sequence[FileRow], column: str) -> list[str]:
    """One reading must fit every row. Where two fit and differ, a guess could make every answer wrong."""

    def letter(read: Callable[[str, Sequence[str]], int], case: Case, row: FileRow) -> str:
        place = read(row[column].strip(), case.choices)
        return ascii_uppercase[place] if 0 <= place < len(case.choices or ascii_uppercase) else ""

    readings = {
        name: [letter(read, case, row) for case, row in zip(cases, rows, strict=True)]
        for name, read in _READINGS.items()
    }
    fitting = {name: letters for name, letters in readings.items() if all(letters)}
    if not fitting:
        name, letters = min(readings.items(), key=lambda reading: reading[1].count(""))
        raise rows[letters.index("")].error(
            f"`{column}` names none of the options. Give {name if any(letters) else 'a letter'} in every row."
        )
    first, *others = fitting.values()
    if "a letter" not in fitting and any(other != first for other in others):
        raise rows[0].error(
            f"`{column}` may be {' or '.join(fitting)}. Write letters instead: A for the first."
        )
    return first
