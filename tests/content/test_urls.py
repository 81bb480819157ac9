"""Links are resolved as a browser resolves them, and keep their spelling."""

import pytest

from sitehub_core.text.urls import resolve_link


@pytest.mark.parametrize(
    ("base", "link", "resolved"),
    [
        ("https://a.example/b/c", "../../d?e=1#f", "https://a.example/d?e=1#f"),
        ("https://a.example/b/c#top", "", "https://a.example/b/c"),
        ("https://a.example/b/", " \n/c\t ", "https://a.example/c"),
        ("https://a.example/b/", "..\\c", "https://a.example/c"),
        ("https://a.example/b/", "mailto:me@a.example", "mailto:me@a.example"),
        ("https://a.example/文档/", "图.png?q=中#锚", "https://a.example/文档/图.png?q=中#锚"),
        ("https://a.example/%E6%96%87/", "图%20a%2Fb%.png", "https://a.example/%E6%96%87/图%20a%2Fb%.png"),
        ("https://例子.example/", "a", "https://例子.example/a"),
        ("https://a.example/", "//例子.example/a", "https://例子.example/a"),
        ("https://xn--fsqu00a.example/", "a", "https://xn--fsqu00a.example/a"),
        ("https://a.example/", "//[broken", None),
        ("https://a.example/", "\ud800", None),
        ("/only/a/path", "a", None),
    ],
)
def test_a_link_is_resolved_and_keeps_its_spelling(base, link, resolved):
    assert resolve_link(base, link) == resolved
