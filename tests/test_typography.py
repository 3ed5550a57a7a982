import pytest

from paraguard.text.typography import plain_typography


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("It’s “3–5”… or −2", 'It\'s "3-5"... or -2'),
        ("yes—no\u00a0way", "yes - no way"),
        ("pass\u200bwo\u200d\u00adrd\ufeff\u202e\x00", "password"),
        ("Hi\n\U000e0041\U000e0042\n\tyou", "Hi\n\n\tyou"),
        ("می\u200cخواهم، 你好。 3² < 5", "می\u200cخواهم، 你好。 3² < 5"),
    ],
)
def test_typography_becomes_plain_and_nothing_invisible_stays(text, plain):
    assert plain_typography(text) == plain
