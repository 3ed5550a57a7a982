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


def _pattern(gap: str) -> re.Pattern[str]:
    digits = rf"(?:\d{{1,3}}(?:(?:{gap})\d{{3}})+|\d+|(?<![\w.)])(?=\.\d))(?:(?:{_COMMA}|[.．٫])\d+)*"
    scale = r"(?P<scale> (?ai:thousand|million|billion)\b|[万萬億亿])(?P<rest>(?<=[万萬])\d{1,4}(?!\d)千?)?"
    return re.compile(rf"(?=[-−–\d.\\¼-¾⅐-⅞]){_SIGN}(?:{_FRACTION}|(?P<digits>{digits})(?:{scale})?)")


_WITH_DECIMAL_POINT = _pattern(rf"{_GAP}| (?=0\d\d(?!\d))")  # `2 500 ml bottles` has two numbers
_WITH_DECIMAL_COMMA = _pattern(rf"{_GAP}| (?=\d{{3}}(?!\d))")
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
    for match in (_WITH_DECIMAL_COMMA if decimal_comma else _WITH_DECIMAL_POINT).finditer(text):
        values = _decimals(match, decimal_comma) if match["digits"] else _fraction(match)
        if match["minus"] and values:
            first = values[0]
            values[0] = first.copy_negate() if isinstance(first, Decimal) else -first
        for value in values:
            yield Found(value, *match.span())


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
    written = match["digits"]
    if not written.isdecimal():
        written = re.sub("[．٫]", ".", re.sub(_COMMA, ",", re.sub(rf"{_GAP}| ", "", written)))
    plain = written if written.isdecimal() else _plain(written, decimal_comma)
    if plain is None:
        items = [item for item in written.split(",") if item]
        parts = [part for item in items for part in (item.split(".") if item.count(".") > 1 else [item])]
        return [Decimal(part) for part in parts if part]
    value = Decimal(plain)
    if match["scale"] and len(plain) < 20:
        rest = int((match["rest"] or "0").replace("千", "000"))
        value = value * _SCALES[match["scale"].strip().lower()] + rest
        value = Decimal(int(value)) if value == int(value) else value
    return [value]


def _plain(written: str, decimal_comma: bool) -> str | None:
    """As Decimal reads it. The language decides only what the form leaves open."""
    ascii_digits = re.sub(r"\d", lambda digit: str(int(digit[0])), written)
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", ascii_digits):
        # Nobody pads to three decimals, so 70,000 is seventy thousand in Spanish too.
        grouped = ("." in written or ascii_digits.endswith("0")) if decimal_comma else "," in written
        return re.sub("[.,]", "" if grouped else ".", ascii_digits)
    if re.fullmatch(r"\d*\.\d+|[1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3})(?:\.\d+)?", ascii_digits):
        return ascii_digits.replace(",", "")
    if re.fullmatch(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?", ascii_digits) or (
        decimal_comma and re.fullmatch(r"\d+,\d+", ascii_digits)
    ):
        return ascii_digits.replace(".", "").replace(",", ".")
    return None
