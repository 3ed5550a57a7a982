import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from paraguard.text import escape


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"])
def test_a_formula_becomes_text(text):
    assert escape.spreadsheet_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "plain", "'tis so", "a=b", "007"])
def test_other_cells_stay_as_they_are(text):
    assert escape.spreadsheet_cell(text) == escape.from_spreadsheet_cell(text) == text


@given(st.text("'=-@ \t\na", max_size=6) | st.text())
def test_escaping_a_cell_can_be_undone(text):
    assert escape.from_spreadsheet_cell(escape.spreadsheet_cell(text)) == text


def test_latex():
    assert escape.latex("my_rtt 5% & {$#}\n") == r"my\_rtt 5\% \& \{\$\#\} "
    assert escape.latex(r"\input~") == r"\textbackslash{}input\textasciitilde{}"


@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>|&~!#:;a", "[a](b)", "<b>", "&amp;", "~~"]), min_size=1).map(
        "".join
    )
)
def test_markdown_shows_a_cell_as_it_was_typed(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(f"| {escape.markdown(text)} |\n| --- |")
    (cell,) = (token for token in tokens if token.type == "inline")
    assert [(part.type, part.content) for part in cell.children] == [("text", text)]
