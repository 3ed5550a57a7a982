from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from paraguard.text.numbers import find_spelled_numbers, numbers_in


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Tom has 3 pears. He buys 4.", "3 4"),
        ("en", "$29.00. Then 1,200, then .5", "29 1200 0.5"),
        ("en", "−3, -$4 and (–5)", "-3 -4 -5"),
        ("en", "5-3, 7 - 2, COVID-19\n- 6", "5 3 7 2 19 6"),
        ("en", "1,2,3 on 1.2.2020 or 4/5/2021", "1 2 3 1 2 2020 4 5 2021"),
        ("en", r"3/4, 2 1/2, ½, 1¼, \frac{1}{8} and 1/0", "3/4 5/2 1/2 5/4 1/8 1 0"),
        ("en", "1{,}200 or 1\\,200 or 1,\\!200 or 1\u202f200 or 1,00,000", "1200 1200 1200 1200 100000"),
        ("en", "1.200 and 3 100 g bars", "1.2 3 100"),
        ("en", "1.5 million", "1500000"),
        ("en", r"3.7e4, 1E-2, 3.7 x 10^4 and 2\times10^{3}", "37000 0.01 37000 2000"),
        ("en", "$37k, 37K, $1.5M, £2bn, 37kg, 37m", "37000 37000 1500000 2000000000 37 37"),
        ("en", "2 400 dollars, 1 250 000 g of rice", "2400 1250000"),
        ("de", "2,50 und 1.234,500", "2.5 1234.5"),
        ("de", "1.200 und 2,5 und 1.234,56 und 2.5 und 0.125", "1200 2.5 1234.56 2.5 0.125"),
        ("de", "1,125 Liter", "1.125"),
        ("es", "$70,000 y 1,234,567", "70000 1234567"),
        ("fr", "70 000,5 €", "70000.5"),
        ("pt-BR", "2,5", "2.5"),
        ("bn", "১,২০০ টাকা", "1200"),
        ("th", "๑๘", "18"),
        ("ar", "١٬٢٠٠٫٥", "1200.5"),
        ("ja", "１８個、7万5000円", "18 75000"),
        ("zh", "是-3，共1.5万", "-3 15000"),
    ],
)
def test_numbers_are_read_as_their_language_writes_them(language, text, expected):
    assert numbers_in(text, language) == [Fraction(number) for number in expected.split()]


def test_english_words_are_read():
    found = find_spelled_numbers("Eighteen, sixty-four, two hundred and five, someone, three thousand six")
    assert [one.value for one in found] == [18, 64, 205, 3006]


@given(st.integers(-(10**14), 10**14), st.sampled_from([0, 1, 2]), st.sampled_from(["en", "de", "fr", "bn"]))
def test_a_formatted_number_reads_back(units, places, language):
    value = Decimal(units).scaleb(-places)
    marks = {"en": {}, "de": {44: ".", 46: ","}, "fr": {44: " ", 46: ","}}
    bengali = {48 + digit: 0x9E6 + digit for digit in range(10)}
    assert numbers_in(f"So {f'{value:,f}'.translate(marks.get(language, bengali))}.", language) == [value]


@given(
    st.lists(st.sampled_from([*"0123১.,٫ -/½万'", "000", "{,}", r"\frac{1}{0}"])),
    st.sampled_from(["en", "de"]),
)
def test_any_text_with_a_digit_gives_a_number(parts, language):
    text = "".join(parts)
    assert bool(numbers_in(text, language)) == any(mark.isdecimal() or mark == "½" for mark in text)
