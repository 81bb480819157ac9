"""Telling whether a page is an article, and making an item of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from typing import Literal
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.inline import PLACEHOLDER
from sitehub_core.content.reader import blocks, heading_sections
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Item, Section
from sitehub_core.text.dates import find_date, moment
from sitehub_web.layout import Layout, is_comments, opening_h1, own_container
from sitehub_web.metadata import Dates, declared_dates, declared_tags, linked_labels, local_date, shown_dates
from sitehub_web.page import attribute, drop, parse, text_of, visible_body
from sitehub_web.paths import Scope, key_of, looks_like_a_list
from sitehub_web.paywall import withhold_paid_parts
from sitehub_web.walls import has_password_form

Verdict = Literal["article", "list", "locked", "empty"]

_HEADINGS = "h1, h2, h3, h4, h5, h6"
_PERMALINKS = ".header-anchor, .headerlink, .hash-link, .anchor, .anchorjs-link"
_FURNITURE = (
    "nav, .toc, #toc, #TableOfContents, .table-of-contents, .sr-only, .md-content__button, .md-source-file,"
    " .md-feedback, .post-copyright, .reward-container, .sharedaddy, .post-tags, .post-meta, .post-nav"
)
_ARTICLE_TYPE = "meta[property='og:type'][content=article]"
_LEAST_PROSE = 200
_FIRST_MARK, _MOST_MARKS = 0xF0000, 60_000
_MARK = re.compile(f"[{chr(_FIRST_MARK)}-{chr(_FIRST_MARK + _MOST_MARKS)}]")


class PageReader:
    """Reads one page by its site's layout."""

    def __init__(self, html: str, path: str, scope: Scope, layout: Layout, zone: tzinfo) -> None:
        self._path, self._scope, self._layout, self._zone = path, scope, layout, zone
        self._tree: LexborHTMLParser = parse(html)
        self._declared = declared_dates(self._tree, zone)
        self._paywall = withhold_paid_parts(self._tree)
        self._body = visible_body(self._tree, layout.loaders)
        self._found = next(filter(None, map(self._body.css, layout.containers)), [])

    def verdict(self, *, is_chosen: bool) -> Verdict:
        """`is_chosen` says that the owner named the container, so no other will do."""
        if self._is_all_paid():
            return "locked"
        if len(self._found) > 1 and not self._is_nested() and not (is_chosen and self._is_one_article()):
            return "list"
        if not self._found and is_chosen:
            return "list" if looks_like_a_list(self._path) else "empty"
        container = self._container()
        prose, linked = self._measured(container)
        shows_code = container.css_first("pre")  # A form beside its code is a demo.
        if prose < _LEAST_PROSE and has_password_form(container) and not shows_code:
            return "locked"
        if self._has_teasers(container):
            return "list"
        says_article = self._declared.published and self._tree.css_first(_ARTICLE_TYPE)
        is_doubtful = not says_article and (not self._found or looks_like_a_list(self._path))
        if is_doubtful and (prose < _LEAST_PROSE or linked > prose / 2):
            return "list" if linked or self._found else "empty"
        if (linked > 4 * prose and not says_article) or self._is_folder_index(container, prose, linked):
            return "list"
        is_titled = self._found and (says_article or container.css_first("h1, img, iframe, video"))
        return "article" if prose or is_titled else "empty"

    def item(self, fed_date: str) -> Item:
        container = self._container()
        title = self._title(container)
        published, updated = self._dates(container, fed_date)
        tags, categories = (
            linked_labels(self._body, container, kind, self._layout.menu) for kind in ("tag", "category")
        )
        url = self._scope.url_of(self._path) if self._scope.is_known else None
        parts = self._found if len(self._found) > 1 and not self._is_nested() else [container]
        content, sections = _converted(parts, url or "")
        return Item(
            id=self._path,
            title=title,
            content=content,
            url=url,
            updated_at=updated or published,
            tags=declared_tags(self._tree) or tags,
            categories=categories,
            sections=sections,
            published_at=published,
            is_screened=True,
        )

    def _container(self) -> LexborNode:
        return self._found[0] if self._found else own_container(self._body)

    def _is_all_paid(self) -> bool:
        if self._paywall == "part":
            return not self._found or text_of(self._found[0]) == PLACEHOLDER
        return self._paywall == "page"

    def _is_nested(self) -> bool:
        """Text pasted from a site with the same theme brings its container along."""
        inside = {node.mem_id for node in self._found[0].traverse()}
        return all(node.mem_id in inside for node in self._found)

    def _is_one_article(self) -> bool:
        return not looks_like_a_list(self._path) and len(list(self._teasers(self._body))) < 2

    def _measured(self, container: LexborNode) -> tuple[int, int]:
        """How much of its text is prose, and how much is links to other pages of the site."""
        linked = sum(len(text_of(link)) for link in container.css("a[href]") if self._leads_away(link))
        title = opening_h1(container)
        return len(text_of(container)) - linked - (len(text_of(title)) if title else 0), linked

    def _is_folder_index(self, container: LexborNode, prose: int, linked: int) -> bool:
        """A few words over the links to the pages below it."""
        if prose >= _LEAST_PROSE or linked < prose / 3 or not self._path.endswith("/"):
            return False
        targets = (
            self._scope.path_of(attribute(link, "href"), self._path) for link in container.css("a[href]")
        )
        return any(target and target != self._path and target.startswith(self._path) for target in targets)

    def _has_teasers(self, container: LexborNode) -> bool:
        teasers = len(list(self._teasers(container)))
        if teasers >= max(2, len(container.css("h1, h2, h3")) / 2) and not self._declared.published:
            return True
        if not looks_like_a_list(self._path) and key_of(self._path):
            return False
        # The last page of a list may show one post whole, under a title that links to it.
        around = container.parent or container
        return bool(teasers or any(self._teasers(around)))

    def _teasers(self, root: LexborNode) -> Iterator[LexborNode]:
        """Headings that are links to other pages."""
        for heading in root.css("h1, h2, h3"):
            parent = heading.parent
            link = parent if parent and parent.tag == "a" else heading.css_first("a[href]")
            if link and self._leads_away(link) and len(text_of(link)) >= 0.8 * len(text_of(heading)):
                yield heading

    def _leads_away(self, link: LexborNode) -> bool:
        written = attribute(link, "href")
        target = None if written.startswith("#") else self._scope.path_of(written, self._path)
        return bool(target and key_of(target) not in ("", key_of(self._path)))

    def _title(self, container: LexborNode) -> str:
        layout, element = self._layout, self._tree.css_first("title")
        whole = text_of(element) if element else ""
        short = whole.removeprefix(layout.title_prefix).removesuffix(layout.title_suffix).strip()
        site = layout.title_prefix + layout.title_suffix
        nodes = [node for node in self._body.css("h1, h2[class*=title]") if not self._is_logo(node)]
        headings = list(map(_heading_text, nodes))
        own = opening_h1(container)
        if own and layout.content_has_title and _heading_text(own) and short not in headings:
            return _heading_text(own)  # `<title>` is then the page's name in a menu.
        # Where the site's name was not learnt, the heading that `<title>` holds says where the title ends.
        held = [text for text in headings if text and text in short and text not in site]
        if held and (short == whole or len(max(held, key=len)) > len(short) / 2):
            return max(held, key=len)
        if short and short not in site:
            return short
        return next((text for text in headings if text and text not in site), whole or self._path)

    def _is_logo(self, heading: LexborNode) -> bool:
        parent = heading.parent
        link = parent if parent and parent.tag == "a" else heading.css_first("a[href]")
        written = attribute(link, "href")
        is_home = urlsplit(written).path in ("/", self._scope.prefix) if "[" not in written else False
        return is_home and not written.startswith("#")

    def _dates(self, container: LexborNode, fed_date: str) -> Dates:
        published, updated = self._declared
        in_utc = published.astimezone(UTC) if isinstance(published, datetime) else published
        if not (published and updated) or str(in_utc)[:10] != str(published)[:10]:
            shown = shown_dates(self._body, container, self._zone)
            # Some generators take the author's local time for UTC, and show that day.
            is_utc_day = str(shown.published)[:10] == str(in_utc)[:10] != str(published)[:10]
            published = in_utc if is_utc_day else published or shown.published
            updated = updated or shown.updated
        published = published or local_date(fed_date, self._zone) or find_date(self._path)
        if published and updated and not self._is_an_edit(published, updated):
            updated = None
        return Dates(published, updated)

    def _is_an_edit(self, published: date, updated: date) -> bool:
        is_later = moment(updated, self._zone) > moment(published, self._zone)
        return is_later and str(updated)[:10] != self._layout.build_day


def _heading_text(heading: LexborNode) -> str:
    text = text_of(heading)
    for link in heading.css(_PERMALINKS):
        if len(sign := text_of(link)) == 1:
            text = text.removeprefix(sign).removesuffix(sign)
    return text.strip()


def _converted(parts: list[LexborNode], url: str) -> tuple[str, tuple[Section, ...]]:
    """Each heading carries a private character through the conversion, which finds its id again."""
    anchors: list[str] = []
    for part in parts:
        _drop_furniture(part)
        for heading in part.css(_HEADINGS)[: _MOST_MARKS - len(anchors)]:
            if _heading_text(heading):
                anchors.append(_anchor(heading))
                heading.insert_child(chr(_FIRST_MARK + len(anchors) - 1))
    html = "".join(f"<div>{part.inner_html}</div>" for part in parts)
    marked = visible_text(html, "page", Rules(), url).markdown
    lines, by_start, start = [], {}, 0
    for line in marked.split("\n"):
        if mark := _MARK.search(line):
            number = ord(mark[0]) - _FIRST_MARK
            by_start[start] = anchors[number] if number < len(anchors) else ""
            line = _MARK.sub("", line).rstrip()
        lines.append(line)
        start += len(line) + 1
    content = "\n".join(lines)
    sections = heading_sections(blocks(content))
    return content, tuple(
        replace(section, anchor=by_start.get(content.rfind("\n", 0, section.start) + 1, ""))
        for section in sections
    )


def _drop_furniture(container: LexborNode) -> None:
    drop(container, _FURNITURE)
    if container.tag in ("body", "main", "article"):
        for child in list(container.iter()):
            holds_title = container.tag != "body" and child.css_first("h1")
            if is_comments(child) or (child.tag in ("header", "footer", "aside") and not holds_title):
                child.decompose(recursive=False)


def _anchor(heading: LexborNode) -> str:
    inner = heading.css_first("[id]:not([id=''])") or heading.css_first("a[name]")
    if found := attribute(heading, "id") or attribute(inner, "id") or attribute(inner, "name"):
        return found
    # Sphinx and pandoc put the id on the section that the heading opens.
    parent = heading.parent
    opens = parent and (first := parent.css_first(_HEADINGS)) and first.mem_id == heading.mem_id
    is_section = parent and (parent.tag == "section" or "section" in attribute(parent, "class").split())
    return attribute(parent, "id") if opens and is_section else ""
