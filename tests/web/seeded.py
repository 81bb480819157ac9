"""WordPress, DokuWiki and FlaskBB, filled from `content/`, and the items that a guest should get from each."""

import html
import re
import tomllib
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from tests.support.dokuwiki import DokuWiki
from tests.support.flaskbb import FlaskBB
from tests.support.wordpress import WordPress

_PLUGIN = """<?php
add_filter('wp_sitemaps_enabled', fn() => !get_option('sitemap_is_off'));
add_action('template_redirect', function () {
    if (is_feed() && get_option('feeds_fail')) {
        status_header(500);
        exit;
    }
}, 0);
"""
_USUAL_OPTIONS = {
    "permalink_structure": "/%year%/%monthnum%/%postname%/",
    "sitemap_is_off": 0,
    "feeds_fail": 0,
}
WORDPRESS_VARIANTS = {
    "pretty": _USUAL_OPTIONS,
    "plain": _USUAL_OPTIONS | {"permalink_structure": ""},
    "no-sitemap": _USUAL_OPTIONS | {"sitemap_is_off": 1},
    "plain-no-sitemap-no-feeds": {"permalink_structure": "", "sitemap_is_off": 1, "feeds_fail": 1},
}


@dataclass(frozen=True)
class Expected:
    """What one item should be."""

    title: str
    date: str
    must_hold: list[str]
    """Its sentences and lines of code, in order."""
    must_not_hold: list[str] = field(default_factory=list)
    replies: list[tuple[str, str]] = field(default_factory=list)
    """The date and the first line of each reply in a thread."""


def _content(name):
    return tomllib.loads((Path(__file__).parent / "content" / f"{name}.toml").read_text(encoding="utf-8"))


def _day(written):
    if written.get("type") == "page":  # WordPress shows no date on a static page.
        return ""
    return written["date"].date().isoformat()


def _lines(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


@contextmanager
def wordpress(database):
    with WordPress(database, _PLUGIN) as blog:
        blog.set_options(page_comments=1, comments_per_page=3, **_USUAL_OPTIONS)
        blog.insert([_wordpress_row(post) for post in _content("wordpress")["posts"]])
        yield blog


def _wordpress_row(post):
    blocks = [block if block.startswith("<") else f"<p>{block}</p>" for block in post["body"]]
    comments = [
        {
            "comment_author": f"读者{number}",
            "comment_content": text,
            "comment_date": post["date"] + timedelta(days=number),
        }
        for number, text in enumerate(post.get("comments", []), start=1)
    ]
    return {
        "post_title": post["title"],
        "post_content": "\n\n".join(blocks),
        "post_date": post["date"],
        "post_type": post.get("type", "post"),
        "post_status": post.get("status", "publish"),
        "post_password": post.get("password", ""),
        "tags_input": post.get("tags", []),
        "categories": [post["category"]] if "category" in post else [],
        "comments": comments,
    }


def wordpress_items():
    items = []
    for post in _content("wordpress")["posts"]:
        if "status" in post or "password" in post:
            continue
        text = html.unescape(re.sub(r"<[^>]+>", "", "\n".join(post["body"])))
        items.append(Expected(post["title"], _day(post), _lines(text), post.get("comments", [])))
    return items


@contextmanager
def dokuwiki():
    revisions = []
    for page in _content("dokuwiki")["pages"]:
        heading = f"====== {page['title']} ======"
        current = {"date": page["date"], "text": "\n\n".join(page["body"])}
        for each in [*page.get("old", []), current]:
            revisions.append(
                {"id": page["id"], "date": each["date"], "text": f"{heading}\n\n{each['text']}\n"}
            )
    with DokuWiki(closed_namespaces=["staff"]) as wiki:
        wiki.save(sorted(revisions, key=lambda revision: revision["date"]))
        yield wiki


def dokuwiki_items():
    """The public pages, less the start page, which is little more than a list of links."""
    items = []
    for page in _content("dokuwiki")["pages"]:
        if page["id"] == "start" or page["id"].startswith("staff:"):
            continue
        # Split at markup, since the item has Markdown's in its place.
        text = re.sub(r"\[\[[^|]+\||\]\]|={5}|</?code[^>]*>|[|^]", "\n", "\n".join(page["body"]))
        items.append(Expected(page["title"], _day(page), _lines(text)))
    return items


def flaskbb():
    return FlaskBB(_content("flaskbb")["forums"])


def flaskbb_items():
    items = []
    for forum in _content("flaskbb")["forums"]:
        for topic in forum["topics"]:
            if not forum.get("members_only") and not topic["posts"][0].get("hidden"):
                items.append(_thread(topic))
    return items


def _thread(topic):
    posts = [post for post in topic["posts"] if not post.get("hidden")]
    text = "\n".join(post["text"] for post in posts).replace("```", "")
    replies = [(_day(post), _lines(post["text"])[0]) for post in posts[1:]]
    return Expected(topic["title"], _day(posts[0]), _lines(text), replies=replies)
