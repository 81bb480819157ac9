"""A docsify site, whose only page is a shell that shows the Markdown files beside it."""

import re
from collections import Counter
from dataclasses import replace
from datetime import tzinfo
from urllib.parse import quote

from sitehub_core.content.reader import blocks, heading_sections
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Item
from sitehub_core.sources.folder.front_matter import split_front_matter
from sitehub_core.sources.folder.screening import screened_front_matter
from sitehub_core.text.dates import parse_date
from sitehub_web import page
from sitehub_web.page import Facts
from sitehub_web.paths import HOME, Scope

ENTRANCES = ("README.md", "_sidebar.md", "_navbar.md")
_LINK = re.compile(r"\]\(\s*<?([^)>\n]{1,500}?)>?(?:\s+['\"][^)\n]{0,200})?\)")
_PUNCTUATION = re.compile(r"[\u2000-\u206f\u2e00-\u2e7f\\'!\"#$%&()*+,./:;<=>?@\[\]^`{|}~]")
_OPTIONS = re.compile(r"\s*(?::id=(\S+)|\{docsify-ignore(?:-all)?\})")


def is_markdown(path: str) -> bool:
    return path.lower().endswith(".md")


def is_page(path: str) -> bool:
    return not path.rpartition("/")[2].startswith("_")


def read_facts(text: str, scope: Scope) -> Facts:
    if text.lstrip()[:14].lower().startswith(("<!doctype", "<html")):
        # A login page, or the shell again for a missing file.
        sent = page.read_facts(text, HOME, scope)
        return sent._replace(state="locked" if sent.state == "locked" else "gone", links=(), feed="")
    front, body = split_front_matter(text)
    if front.hidden:
        return Facts("gone")
    shown = _visible(body).strip()
    links = dict.fromkeys(filter(None, (_file_of(link, scope) for link in _LINK.findall(shown))))
    return Facts("page", tuple(links), gist=f"{len(shown)}")


def _file_of(link: str, scope: Scope) -> str | None:
    """docsify reads every link from the site's root."""
    route = re.split(r"[?#]", link.removeprefix("#/"))[0]
    path = scope.path_of(route.lstrip("/")) if route and not route.startswith("//") else None
    if not path or path == HOME:
        return None
    if path.endswith("/"):
        return f"{path}README.md"
    return path if is_markdown(path) else None if re.search(r"\.[a-z]\w{0,3}$", path) else f"{path}.md"


def item_of(text: str, path: str, scope: Scope, zone: tzinfo) -> Item:
    front, body = split_front_matter(text)
    front = screened_front_matter(front)
    content = _visible(body).strip()
    seen, sections = Counter[str](), []
    for section in heading_sections(blocks(content)):
        chosen = _OPTIONS.search(section.heading)
        heading = _OPTIONS.sub("", section.heading)
        slug = _slug(chosen[1] if chosen and chosen[1] else heading)
        sections.append(
            replace(
                section, heading=heading, anchor=f"?id={slug}-{seen[slug]}" if seen[slug] else f"?id={slug}"
            )
        )
        seen[slug] += 1
    route = re.sub(r"(?:(?<![^/])README)?\.md$", "", path)
    first = min(sections, key=lambda section: section.level).heading if sections else ""
    published = parse_date(front.text("date"), zone)
    return Item(
        id=path,
        title=front.text("title") or first or route or path,
        content=content,
        url=f"{scope.base_url}#/{quote(route)}" if scope.is_known else None,
        updated_at=published,
        tags=front.labels("tag", "tags"),
        sections=tuple(sections),
        published_at=published,
        is_screened=True,
    )


def _visible(markdown: str) -> str:
    return visible_text(markdown, "markdown", Rules()).markdown


def _slug(heading: str) -> str:
    lowered = re.sub("[A-Z]+", lambda found: found[0].lower(), heading.strip())
    return re.sub(r"^(?=\d)", "_", re.sub(r"[\s-]+", "-", _PUNCTUATION.sub("", lowered)))
