"""A page that would take the parser quadratic time is refused, and one that is only sloppy is read."""

import pytest

from sitehub_core.content.html_limits import PageTooComplexError
from sitehub_core.content.html_parsing import parse_page


def repeated(piece, count=40_000):
    """Repeat a piece of HTML, with a new number in place of `#` each time."""
    return "".join(piece.replace("#", str(number)) for number in range(count))


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        ("", "<div>"),
        ("", "<B>x"),
        ("", "<span>"),
        ("", "<div/>"),
        ("", "<table><tr><td>"),
        ("", "<ul><li>"),
        ("", "<dd><li>"),
        ("", "<span><div></span>"),
        ("", "<form><div></form>"),
        ("", "<p><font id=#>x</p>"),
        ("", '<div title="</div>">'),
        ("", "<div><!--</div>-->"),
        ("", "<div><script>'</div>'</script>"),
        ("<svg><title/>", "<a>"),
        ("<template>", "<div>"),
        ("<table>", "<div>"),
    ],
)
def test_deep_nesting_is_refused(start, piece):
    with pytest.raises(PageTooComplexError, match="nested more than 1,000 deep; close its unclosed tags"):
        parse_page(start + repeated(piece))


def test_too_many_attributes_are_refused():
    for html in (f"<p {repeated('a#=1 ')}>", repeated("<body a#>")):
        with pytest.raises(PageTooComplexError, match="more than 1,000 attributes"):
            parse_page(html)


def test_tags_that_every_paragraph_would_reopen_are_refused():
    with pytest.raises(PageTooComplexError, match="repeat more than 500,000 times"):
        parse_page("<p>" + repeated("<b id=#>", 400) + repeated("<p>x"))


@pytest.mark.parametrize(
    ("start", "piece", "end"),
    [
        (repeated("<font color=#>", 900), "<p>x", ""),
        ("", "<p><font size=2>x", ""),
        ("<ul>", "<li><a href=#><b>x", ""),
        ("<table>", "<tr><td><font id=#>x<td><div>x", ""),
        ("<select>", "<option selected>x", "</select>"),
        ("<svg>", "<path d='M#'/>", "</svg>"),
        ("<script>", "'<div>'", "</script>"),
        ("<!--", "<div>", "-->"),
        ("<p title='", "<div> ", "'>"),
    ],
    ids=lambda html: html[:20],
)
def test_a_sloppy_page_is_read_to_its_end(start, piece, end):
    tree = parse_page(f"{start}{repeated(piece, 5000)}{end}<h2>末尾</h2>")
    assert tree.css_first("h2").text() == "末尾"
