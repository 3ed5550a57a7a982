"""Numbers as people and models write them: in any script's digits, and with any language's separators."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

Number = Decimal | Fraction  # equal values compare and hash alike

# Languages in which 1.200 and 1 200 are twelve hundred, and 2,5 is two and a half.
_DECIMAL_COMMA = re.compile(
    "(?:af|az|be|bg|bs|ca|cs|da|de|el|eo|es|et|eu|fi|fr|gl|hr|hu|hy|id|is|it|ka|kk|ky|lt|lv|mk|nb|nl|nn|no|pl|pt"
    r"|ro|ru|sk|sl|sq|sr|sv|tr|uk|uz|vi)\b"
)

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9}
_SCALES |= {"万": 10**4, "萬": 10**4, "億": 10**8, "亿": 10**8}
_UNITS = "zero|one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_WORDS = {word: value for value, word in enumerate(f"{_UNITS}|{_TEENS}".split("|"))}
_WORDS |= {word: 10 * value for value, word in enumerate(_TENS.split("|"), 2)}

_COMMA = r",\\!|\{,\}|[,٬]"  # LaTeX has two of its own
_GAP = r"(?:[\u00a0\u2009\u202f'’]|\\[, ])(?=\d{3}(?!\d))"
_SIGN = r"(?P<minus>(?<![0-9A-Za-z)\]}%\-−–])(?<!\d)(?<!\d )[-−–](?:\\?[$€£¥₹])?)?"
_FRACTION = (
    r"(?:(?P<whole>\d{1,9}) ?(?=\\|[¼-¾⅐-⅞])|(?P<spaced>\d{1,9}) (?=[1-9]/[2-9](?!\d)))?"
    r"(?:(?P<vulgar>[¼-¾⅐-⅞])|\\[dt]?frac\{(?P<above>\d{1,9})\}\{(?P<below>\d{1,9})\}"
    r"|(?<!/)(?P<over>\d{1,9})[/⁄](?P<under>\d{1,9})(?![.,/]?\d))"
)
_SPACE = r" (?=\d{3}(?!\d)(?![- ]?(?:m?l|k?g|oz|[cm]m) (?!of\b)[a-z]))"  # `2 500 ml bottles` has two numbers
_GROUPED = rf"\d{{1,3}}(?:(?:{_GAP}|{_SPACE})\d{{3}})+"
_DIGITS = rf"(?P<digits>(?:{_GROUPED}|\d+|(?<![\w.)])(?=\.\d))(?:(?:{_COMMA}|[.．٫])\d+)*)"
_POWER = r"(?:[eE]| ?(?:[x×*·]|\\times|\\cdot) ?10\^(?P<brace>\{)?)(?P<power>[-+]?\d{1,2})\b(?(brace)\})"
_SCALE = (
    r"(?P<scale> (?ai:thousand|million|billion)\b|(?:[kK]|bn|(?(money)[MBm]|(?!)))\b|[万萬億亿])"
    r"(?P<rest>(?<=[万萬])\d{1,4}(?!\d)千?)?"
)
_NUMBER = re.compile(
    rf"(?=[-−–\d.\\¼-¾⅐-⅞]){_SIGN}(?P<money>(?<=[$€£]))?(?:{_FRACTION}|{_DIGITS}(?:{_POWER}|{_SCALE})?)"
)
_BELOW_100 = rf"(?:(?:{_TENS})(?:[- ](?:{_UNITS}))?|{_TEENS}|{_UNITS})"
_BELOW_1000 = rf"{_BELOW_100}\b(?: hundred\b(?: (?:and )?{_BELOW_100}\b)?)?"
_SPELLED = re.compile(
    rf"\b{_BELOW_1000}(?: (?:thousand|million|billion)\b(?: (?:and )?{_BELOW_1000})?){{0,3}}", re.IGNORECASE
)


class Found(NamedTuple):
    value: Number
    start: int
    end: int


def numbers_in(text: str, language: str = "en") -> list[Number]:
    """Those written in digits, in order. `3/4` is one number."""
    return [found.value for found in find_numbers(text, language)]


def find_numbers(text: str, language: str = "en") -> Iterator[Found]:
    decimal_comma = bool(_DECIMAL_COMMA.match(language))
    for match in _NUMBER.finditer(text):
        values = _decimals(match, decimal_comma) if match["digits"] else _fraction(match)
        if match["minus"] and values:
            first = values[0]
            values[0] = first.copy_negate() if isinstance(first, Decimal) else -first
        for value in values:
            yield Found(value, *match.span())


def lone_number(text: str, decimal_mark: str) -> Decimal | None:
    """The value of a text that is one decimal number and no more, read with this mark alone."""
    match = _NUMBER.fullmatch(text)
    if not match or not match["digits"] or match["scale"]:
        return None
    value = _with_mark(_separated(match["digits"]), decimal_mark, match["power"])
    return value.copy_negate() if value and match["minus"] else value


def find_spelled_numbers(text: str) -> Iterator[Found]:
    """Whole numbers in English words, such as `two hundred and five`."""
    for match in _SPELLED.finditer(text):
        total = group = 0
        for word in re.split("[- ]", match[0].casefold()):
            if word in _SCALES:
                total, group = total + group * _SCALES[word], 0
            else:
                group = group * 100 if word == "hundred" else group + _WORDS.get(word, 0)
        yield Found(Decimal(total + group), *match.span())


def _fraction(match: re.Match[str]) -> list[Number]:
    whole = int(match["whole"] or match["spaced"] or 0)
    if match["vulgar"]:
        return [whole + Fraction(unicodedata.numeric(match["vulgar"])).limit_denominator(10)]
    above, below = int(match["above"] or match["over"]), int(match["below"] or match["under"])
    return [whole + Fraction(above, below)] if below else [Decimal(above), Decimal(0)]


def _decimals(match: re.Match[str], decimal_comma: bool) -> list[Number]:
    """One number, or several when the separators turn out to be those of a list or a date."""
    written = _separated(match["digits"])
    readings = (_with_mark(written, mark, match["power"]) for mark in _likely_marks(written, decimal_comma))
    value = next((reading for reading in readings if reading is not None), None)
    if value is None:
        items = [item for item in written.split(",") if item]
        parts = [part for item in items for part in (item.split(".") if item.count(".") > 1 else [item])]
        return [Decimal(part) for part in parts if part]
    if match["scale"] and len(written) < 20:
        rest = int((match["rest"] or "0").replace("千", "000"))
        value = value * _SCALES[match["scale"].strip().lower()] + rest
        value = Decimal(int(value)) if value == int(value) else value
    return [value]


def _separated(written: str) -> str:
    """With no separators but points and commas."""
    if written.isdecimal():
        return written
    return re.sub("[．٫]", ".", re.sub(_COMMA, ",", re.sub(rf"{_GAP}| ", "", written)))


def _likely_marks(written: str, decimal_comma: bool) -> str:
    """The decimal marks to try, in order. The language decides only what the form leaves open."""
    if not decimal_comma:
        return ".," if "." in written else "."
    # Nobody pads to three decimals, so 70,000 is seventy thousand in Spanish too.
    return ".," if "," in written and not int(written[-1]) else ",."


def _with_mark(written: str, decimal_mark: str, power: str | None) -> Decimal | None:
    group = "," if decimal_mark == "." else "."
    whole = rf"(?!0)\d{{1,3}}(?:(?:[{group}]\d{{3}})*|(?:[{group}]\d\d)+)[{group}]\d{{3}}|\d*"
    if not re.fullmatch(rf"(?:{whole})(?:[{decimal_mark}]\d+)?", written):
        return None
    value = Decimal(f"{written.replace(group, '').replace(decimal_mark, '.')}e{power or 0}")
    return Decimal(f"{value:f}") if power else value
