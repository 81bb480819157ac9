"""A page's dates, tags and categories, as it declares them or shows them beside its content."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, tzinfo
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.text.dates import find_date, parse_date
from sitehub_web.page import attribute, text_of

_PUBLISHED = (
    "meta[property='article:published_time'], [itemprop~=datePublished], [property~=datePublished],"
    " meta[name=date], .dt-published"
)
_UPDATED = (
    "meta[property='article:modified_time'], meta[property='og:updated_time'], [itemprop~=dateModified],"
    " .dt-updated"
)
_SHOWN = (
    "time, [class*=date i], [class*=time i], [class*=meta i], [class*=info i], [class*=publish i],"
    " [class*=byline i], [class*=subtitle i]"
)
_SAYS_UPDATED = re.compile(r"updat|modif|revis|lastmod|更新|修改|编辑于|編輯|修订", re.I)
_ENGLISH_DATE = re.compile(r"[A-Z][a-z]{2,8}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d? [A-Z][a-z]{2,8},? \d{4}")
_ELSEWHERE = re.compile(
    r"side-?bar|widget|cloud|related|recent|recommend|comment|pagina|pager|prev|next|post-nav|menu", re.I
)
_LABEL_PAGES = {
    kind: re.compile(rf"(?:^|/)(?:{folders})(?:/[^/]|(?:\.html|/)?[#?].)|[?&]{kind}=")
    for kind, folders in {"tag": "tags?|标签", "category": "categor(?:y|ies)|分类"}.items()
}
_LONGEST_BYLINE = 200
_MOST_LABELS = 12


class Dates(NamedTuple):
    """When a page appeared, and when it last changed."""

    published: date | None = None
    updated: date | None = None


def declared_dates(tree: LexborHTMLParser, zone: tzinfo) -> Dates:
    """Those that are meant for machines. Call it while the tree still has its scripts."""
    linked = "".join(script.text() for script in tree.css("script[type='application/ld+json']"))

    def first(selector: str, key: str) -> date | None:
        values = [_value(node) for node in tree.css(selector)[:3]]
        for found in re.finditer(rf'"{key}"\s*:\s*("[^"]*")', linked):
            with suppress(ValueError):
                values.append(json.loads(found[1]))
        return next(filter(None, (local_date(value, zone) for value in values)), None)

    return Dates(first(_PUBLISHED, "datePublished"), first(_UPDATED, "dateModified"))


def shown_dates(body: LexborNode, container: LexborNode, zone: tzinfo) -> Dates:
    """Those in a byline. A date in the running text, or in a list of other posts, is not the page's."""
    found: dict[bool, date] = {}
    for node in _nearest_first(body, container, _SHOWN):
        text = text_of(node)
        inner = [other for other in node.css(_SHOWN) if other.mem_id != node.mem_id]
        if len(text) > _LONGEST_BYLINE or any(_date_in(other, zone) for other in inner):
            continue
        if day := _date_in(node, zone):
            found.setdefault(_is_labelled_updated(node, text), day)
        if len(found) == 2:
            break
    return Dates(found.get(False), found.get(True))


def declared_tags(tree: LexborHTMLParser) -> tuple[str, ...]:
    metas = tree.css("meta[property='article:tag']")
    return _names(name for meta in metas for name in attribute(meta, "content").split(","))


def linked_labels(
    body: LexborNode, container: LexborNode, kind: str, menu: Collection[str]
) -> tuple[str, ...]:
    """The names on the links to its tags or categories. `menu` is those that every page has."""
    links = [
        link
        for link in _nearest_first(body, container, "a[href]")
        if kind in attribute(link, "rel").split()[:1] or (_leads_to(link, kind) and text_of(link) not in menu)
    ]
    # In the running text, a link with a host most likely leads to another site's tag.
    own = [link for link in links if not (_is_inside(link, container) and "//" in attribute(link, "href"))]
    return _names(map(text_of, own)) if len(own) <= _MOST_LABELS else ()  # More than that is a cloud.


def label_names(body: LexborNode) -> set[str]:
    return {
        text_of(link) for link in body.css("a[href]") if any(_leads_to(link, kind) for kind in _LABEL_PAGES)
    }


def _leads_to(link: LexborNode, kind: str) -> bool:
    return bool(_LABEL_PAGES[kind].search(unquote(attribute(link, "href"))))


def _names(written: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (name.strip("# ,，") for name in written))))


def local_date(text: str, zone: tzinfo) -> date | None:
    found = parse_date(text, zone)
    return found.astimezone(zone) if isinstance(found, datetime) else found


def _value(node: LexborNode) -> str:
    return attribute(node, "datetime") or attribute(node, "content") or text_of(node)


def _date_in(node: LexborNode, zone: tzinfo) -> date | None:
    text = node.text(separator=" ")[: 2 * _LONGEST_BYLINE]
    english = _ENGLISH_DATE.search(" ".join(text.split()))
    exact = local_date(_value(node), zone) if not _value(node).isdigit() else None
    return exact or find_date(text) or (parse_date(english[0], zone) if english else None)


def _is_labelled_updated(node: LexborNode, text: str) -> bool:
    label = re.split(r"\d", text)[0]
    before = node.prev
    while before and not before.text().strip():
        before = before.prev
    label += before.text().strip()[-12:] if before and not label else ""
    names = [
        attribute(each, name) for each in (node, node.parent) for name in ("class", "title", "aria-label")
    ]
    is_both = "publish" in names[0]  # WordPress marks a post that was never edited as both.
    return not is_both and bool(_SAYS_UPDATED.search(" ".join([label, *names])))


def _nearest_first(body: LexborNode, container: LexborNode, selector: str) -> Iterator[LexborNode]:
    """The matches that are about this page: those that share the deepest element with the content lead."""
    around = {node.mem_id: distance for distance, node in enumerate(_upwards(container))}
    placed = []
    for order, match in enumerate(body.css(selector)):
        for node in _upwards(match):
            if node.mem_id in around:
                placed.append((max(around[node.mem_id], 1), order, match))
                break
            classes = attribute(node, "class")
            is_menu = node.tag == "nav" and "tags" not in classes
            if is_menu or node.tag in ("pre", "code", "table") or _ELSEWHERE.search(classes):
                break
    return (match for _, _, match in sorted(placed, key=lambda each: each[:2]))


def _upwards(node: LexborNode | None) -> Iterator[LexborNode]:
    while node and node.is_element_node:
        yield node
        node = node.parent


def _is_inside(node: LexborNode, container: LexborNode) -> bool:
    return any(above.mem_id == container.mem_id for above in _upwards(node))
