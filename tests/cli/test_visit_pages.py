"""What the visitor reads in a page, and which links it takes for an item's later pages."""

import pytest

from sitehub_core.discovery.visit.css_visibility import VisibleContent, _extract_visible_content
from sitehub_core.discovery.visit.faults import FaultCause, LinkError
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.discovery.visit.pagination import _find_page_number, _UrlParts
from sitehub_core.discovery.visit.visitor import _parse_page
from sitehub_core.sources.fetcher import Fetched

URL = "https://a.example/"


def fetched(html):
    return Fetched(URL, 200, {"content-type": "text/html"}, html.encode())


def test_streamed_and_enciphered_text_is_visible_even_beside_a_password_form():
    html = (
        '<input type=password><div hidden id="S:0">get <a data-cfemail="00614062">x</a></div><p hidden>secret'
    )
    text = VisitedPage.parse(fetched(html), URL).text
    assert (b"getab" in text, b"secret" in text) == (True, False)


def test_a_page_that_nests_too_deep_proves_nothing():
    html = "<div>" * 40_000 + "text"
    with pytest.raises(LinkError, match="nested more than") as caught:
        _parse_page(fetched(html), URL)
    assert caught.value.fault.cause == FaultCause.UNDECIDED
    assert _extract_visible_content(html, []) == VisibleContent(b"", b"")


@pytest.mark.parametrize(
    ("link", "is_later_page"),
    [("https://例子.cn/%d6%d0/?page=2", True), ("https://xn--fsqu00a.cn/%CE%C4/?page=2", False)],
)
def test_a_later_page_may_spell_its_host_otherwise_but_not_its_gbk_path(link, is_later_page):
    first = _UrlParts.parse("https://xn--fsqu00a.cn/%D6%D0/")
    assert bool(_find_page_number(link, [first])) == is_later_page
