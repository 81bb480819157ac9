"""Joining the posts of a thread into one Markdown text, with each post under a heading."""

from collections.abc import Sequence
from datetime import date, datetime

from sitehub_core.model.items import Section
from sitehub_web.dom import text_of
from sitehub_web.reading.conversion import Converter
from sitehub_web.reading.posts import Post


def join_posts(pages: Sequence[Sequence[Post]], base_urls: Sequence[str]) -> tuple[str, tuple[Section, ...]]:
    """Return the Markdown and the sections of a thread, given the posts and the base URL of each of its pages.

    A post that an earlier page has shown is left out. Only the posts of the first page get anchors.
    """
    converter = Converter()
    earlier: set[tuple[str, str]] = set()
    count = 0
    for posts, base_url in zip(pages, base_urls, strict=True):
        identities = [_identity(post) for post in posts]
        converter.start_page(base_url)
        for post, identity in zip(posts, identities, strict=True):
            if identity in earlier:
                continue
            count += 1
            converter.add_post(_label(post) or f"#{count}", post.anchor, post.body)
        earlier.update(identities)
    return converter.finish()


def _identity(post: Post) -> tuple[str, str]:
    return _label(post), text_of(post.body)


def _label(post: Post) -> str:
    """Return a post's heading, such as `alice · 2024-03-01 12:30`."""
    parts = [post.author_name, _format_date(post.posted_at)]
    return " · ".join(filter(None, parts))


def _format_date(value: date | None) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    return value.isoformat() if value else ""
