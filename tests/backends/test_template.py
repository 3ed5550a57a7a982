import pytest

from paraguard.backends import Message
from paraguard.backends.local.template import ChatTemplate
from paraguard.errors import ParaguardError

PLAIN = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
ONLY_PARTS = (
    "{% for m in messages %}[{{ m.role }}]"
    "{% for part in m.content | selectattr('type', 'equalto', 'text') %}"
    "{{ part.text }}{% endfor %}{% endfor %}"
)
NO_SYSTEM = (
    "{% if messages[0].role == 'system' %}{{ raise_exception('System role not supported') }}{% endif %}"
)
SKIPS_SYSTEM = PLAIN.replace("in messages", "in messages if m.role != 'system'")


def render(source, text="Hi", system=None):
    return ChatTemplate(source, {}).render(
        [*[Message("system", system)] * bool(system), Message("user", text)]
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (PLAIN, "[system]Be kind.[user]Hi"),
        (ONLY_PARTS, "[system]Be kind.[user]Hi"),
        (NO_SYSTEM + PLAIN, "[user]Be kind.\n\nHi"),
        (NO_SYSTEM + ONLY_PARTS, "[user]Be kind.\n\nHi"),
        (SKIPS_SYSTEM, "[user]Be kind.\n\nHi"),
    ],
)
def test_the_whole_conversation_reaches_the_model(source, expected):
    assert render(source, system="Be kind.") == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("Assess this conversation.", "leaves out"),
        ("{{ raise_exception('Never') }}", "Never"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_template_that_cannot_show_it_stops_the_run(source, cause):
    with pytest.raises(ParaguardError, match=f"{cause}.*template_file"):
        render(source)


def test_templates_have_a_fixed_date_and_take_text_as_text():
    assert render("{{ strftime_now('%d %b %Y') }}" + PLAIN) == "26 Jul 2024[user]Hi"
    assert render("{% generation %}{{ messages[0].content | tojson }}{% endgeneration %}", "é<") == '"é<"'
    assert render("{{ messages[0].content }}", "{{ 1 + 1 }}") == "{{ 1 + 1 }}"
