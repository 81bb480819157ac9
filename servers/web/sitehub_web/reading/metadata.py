"""Extraction of a page's dates, tags and categories, from its metadata or from what it shows beside its content."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, tzinfo
from typing import Literal, NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.text.dates import find_date, parse_date
from sitehub_web.dom import attribute, self_and_ancestors, text_of

LabelKind = Literal["tag", "category"]
"""The two kinds of label that a page may link to."""

_PUBLISHED_ELEMENTS = (
    "meta[property='article:published_time'], [itemprop~=datePublished], [property~=datePublished],"
    " meta[name=date], .dt-published"
)
_UPDATED_ELEMENTS = (
    "meta[property='article:modified_time'], meta[property='og:updated_time'], [itemprop~=dateModified],"
    " .dt-updated"
)
_BYLINE_ELEMENTS = (
    "time, [class*=date i], [class*=time i], [class*=meta i], [class*=info i], [class*=publish i],"
    " [class*=byline i], [class*=subtitle i], [id*=lastmod]"
)
_UPDATE_WORDS = re.compile(r"updat|modif|revis|lastmod|更新|更改|修改|编辑于|編輯|修订", re.I)
_ENGLISH_DATE = re.compile(r"[A-Z][a-z]{2,8}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d? [A-Z][a-z]{2,8},? \d{4}")
"""A date such as `March 1st, 2024` or `1 Mar 2024`."""
_UNRELATED_CLASS = re.compile(
    r"side-?bar|widget|cloud|related|recent|recommend|comment|pagina|pager|prev|next|post-nav|menu", re.I
)
"""A class name of an element whose dates and tags belong to other pages."""
_LABEL_ADDRESSES = {
    "tag": re.compile(r"(?:^|/)(?:tags?|标签)(?:/[^/]|(?:\.html|/)?[#?].)|[?&]tag="),
    "category": re.compile(r"(?:^|/)(?:categor(?:y|ies)|分类)(?:/[^/]|(?:\.html|/)?[#?].)|[?&]category="),
}
"""The URL of one tag's or category's page, such as `/tags/redis/`, `/tags.html#redis` or `/?tag=redis`."""
_MAX_DECLARING_ELEMENTS = 3
_MAX_BYLINE_CHARS = 200
_MAX_CAPTION_CHARS = 12
"""How much of the text in front of a date is searched for a word such as "updated"."""
_MAX_LABELS = 12
"""More links to tags or categories than this are a tag cloud, and not the page's own."""


class PageDates(NamedTuple):
    """When a page was published, and when it was last updated."""

    published: date | None = None
    updated: date | None = None


def declared_dates(tree: LexborHTMLParser, zone: tzinfo) -> PageDates:
    """Return the dates that a page declares for machines, in Open Graph, microdata or JSON-LD.

    Call it before the scripts are removed from the tree, since JSON-LD is in scripts.
    """
    json_ld = "".join(map(_without_comments, tree.css("script[type='application/ld+json']")))
    published_values = _element_values(tree, _PUBLISHED_ELEMENTS) + _json_values(json_ld, "datePublished")
    updated_values = _element_values(tree, _UPDATED_ELEMENTS) + _json_values(json_ld, "dateModified")
    return PageDates(_first_date(published_values, zone), _first_date(updated_values, zone))


def byline_dates(body: LexborNode, container: LexborNode, zone: tzinfo) -> PageDates:
    """Return the dates that a page shows in its byline. Dates in running text or in lists of posts are ignored."""
    published = None
    updated = None
    for node in _matches_near_content(body, container, _BYLINE_ELEMENTS):
        text = text_of(node)
        if len(text) > _MAX_BYLINE_CHARS or _has_inner_date(node, zone):
            continue
        shown_date = _date_in(node, zone)
        if not shown_date:
            continue
        if _is_captioned_as_update(node, text):
            updated = updated or shown_date
        else:
            published = published or shown_date
        if published and updated:
            break
    return PageDates(published, updated)


def parse_local_date(text: str, zone: tzinfo) -> date | None:
    """Parse a date or a time, and convert a time to the time zone `zone`. Return None if the text is neither."""
    parsed = parse_date(text, zone)
    if isinstance(parsed, datetime):
        return parsed.astimezone(zone)
    return parsed


def day_of(value: date | None) -> str:
    """Return the day of a date or a time as `2024-03-01`, or "" for None."""
    if isinstance(value, datetime):
        value = value.date()
    return value.isoformat() if value else ""


def declared_tags(tree: LexborHTMLParser) -> tuple[str, ...]:
    """Return the tags that a page declares in its `article:tag` metadata."""
    names = []
    for meta in tree.css("meta[property='article:tag']"):
        names += attribute(meta, "content").split(",")
    return _clean_labels(names)


def linked_labels(
    body: LexborNode, container: LexborNode, kind: LabelKind, menu: Collection[str]
) -> tuple[str, ...]:
    """Return the names of a page's tags or categories, read from links such as `<a href="/tags/redis/">`.

    Names in `menu` are left out: every page of the site links to those, so they say nothing about this page.
    """
    names = []
    for link in _matches_near_content(body, container, "a[href]"):
        if not _is_own_label_link(link, kind, menu):
            continue
        # In the running text, a link with a host most likely leads to another site's tag.
        has_host = "//" in attribute(link, "href")
        if has_host and _is_inside(link, container):
            continue
        names.append(text_of(link))
    if len(names) > _MAX_LABELS:
        return ()
    return _clean_labels(names)


def all_linked_labels(body: LexborNode) -> set[str]:
    """Return the text of every link to a tag's or a category's page, anywhere in a page's body."""
    names = set()
    for link in body.css("a[href]"):
        if _leads_to_label_page(link, "tag") or _leads_to_label_page(link, "category"):
            names.add(text_of(link))
    return names


def _is_own_label_link(link: LexborNode, kind: LabelKind, menu: Collection[str]) -> bool:
    # Only the first relation counts, because WordPress marks a category as `rel="category tag"`.
    relations = attribute(link, "rel").split()
    if relations and relations[0] == kind:
        return True
    return _leads_to_label_page(link, kind) and text_of(link) not in menu


def _leads_to_label_page(link: LexborNode, kind: LabelKind) -> bool:
    address = unquote(attribute(link, "href"))
    return bool(_LABEL_ADDRESSES[kind].search(address))


def _clean_labels(names: Iterable[str]) -> tuple[str, ...]:
    """Strip `#` and commas from the ends of labels, and drop empty and repeated ones."""
    stripped = [name.strip("# ,，") for name in names]
    return tuple(dict.fromkeys(filter(None, stripped)))


def _element_values(tree: LexborHTMLParser, selector: str) -> list[str]:
    return [_machine_value(node) for node in tree.css(selector)[:_MAX_DECLARING_ELEMENTS]]


def _without_comments(script: LexborNode) -> str:
    """Return a script's JSON-LD without the readers' comments, which have dates of their own."""
    text = script.text()
    try:
        return json.dumps(json.loads(text, strict=False, object_hook=_drop_comments))
    except (ValueError, RecursionError):
        return text


def _drop_comments(entity: dict[str, object]) -> dict[str, object]:
    if entity.get("@type") == "Comment":
        return {}
    return {key: value for key, value in entity.items() if key != "comment"}


def _json_values(json_text: str, key: str) -> list[str]:
    """Return every string value of a key in JSON text, which need not be valid as a whole."""
    values = []
    for match in re.finditer(rf'"{key}"\s*:\s*("[^"]*")', json_text):
        with suppress(ValueError):
            values.append(json.loads(match[1]))
    return values


def _first_date(values: Iterable[str], zone: tzinfo) -> date | None:
    for value in values:
        parsed = parse_local_date(value, zone)
        if parsed:
            return parsed
    return None


def _machine_value(node: LexborNode) -> str:
    """Return an element's `datetime` or `content` attribute, or else its text."""
    return attribute(node, "datetime") or attribute(node, "content") or text_of(node)


def _has_inner_date(node: LexborNode, zone: tzinfo) -> bool:
    """Return whether a byline element wraps a smaller byline element that holds a date."""
    return any(_date_in(inner, zone) for inner in node.css(_BYLINE_ELEMENTS) if inner.mem_id != node.mem_id)


def _date_in(node: LexborNode, zone: tzinfo) -> date | None:
    """Return the date that an element holds, either as its whole value or somewhere in its text."""
    value = _machine_value(node)
    if not value.isdigit():  # A bare number is more likely a count of views than a Unix time.
        whole_date = parse_local_date(value, zone)
        if whole_date:
            return _on_shown_day(whole_date, node)
    text = node.text(separator=" ")[: 2 * _MAX_BYLINE_CHARS]
    numeric_date = find_date(text)
    if numeric_date:
        return numeric_date
    english_date = _ENGLISH_DATE.search(" ".join(text.split()))
    if english_date:
        return parse_date(english_date[0], zone)
    return None


def _on_shown_day(value: date, node: LexborNode) -> date:
    """Return a time in UTC if the element shows its day in UTC, and else as it is."""
    if not isinstance(value, datetime):
        return value
    in_utc = value.astimezone(UTC)
    is_shown_in_utc = in_utc.date() != value.date() and find_date(text_of(node)) == in_utc.date()
    return in_utc if is_shown_in_utc else value


def _is_captioned_as_update(node: LexborNode, text: str) -> bool:
    """Return whether the words or attributes around a byline's date say that it is the date of an update."""
    if "publish" in attribute(node, "class"):  # WordPress marks a post that was never edited as both.
        return False
    text_before_digits = re.split(r"\d{4}|(?<![\w:/])\d", text)[0]
    captions = [text_before_digits or _text_before(node)]
    for element in (node, node.parent):
        captions += [attribute(element, name) for name in ("class", "title", "aria-label")]
    return bool(_UPDATE_WORDS.search(" ".join(captions)))


def _text_before(node: LexborNode) -> str:
    """Return the last few characters of the nearest earlier sibling that has any text."""
    sibling = node.prev
    while sibling:
        text = sibling.text().strip()
        if text:
            return text[-_MAX_CAPTION_CHARS:]
        sibling = sibling.prev
    return ""


def _matches_near_content(body: LexborNode, container: LexborNode, selector: str) -> list[LexborNode]:
    """Return the elements that match a selector, the nearest to the content first.

    Elements in menus, sidebars, code and tables are left out, because they are not about this page.
    """
    distances = {node.mem_id: distance for distance, node in enumerate(self_and_ancestors(container))}
    matches_by_distance = defaultdict(list)
    for match in body.css(selector):
        for ancestor in self_and_ancestors(match):
            if ancestor.mem_id in distances:
                # A match inside the container is no nearer than a match beside it.
                distance = max(distances[ancestor.mem_id], 1)
                matches_by_distance[distance].append(match)
                break
            if is_unrelated_to_content(ancestor):
                break
    matches = []
    for distance in sorted(matches_by_distance):
        matches += matches_by_distance[distance]
    return matches


def is_unrelated_to_content(node: LexborNode) -> bool:
    """Return whether an element is a menu, a sidebar, code or a table, whose dates and tags are not the page's."""
    classes = attribute(node, "class")
    is_menu = node.tag == "nav" and "tags" not in classes
    return is_menu or node.tag in ("pre", "code", "table") or bool(_UNRELATED_CLASS.search(classes))


def _is_inside(node: LexborNode, container: LexborNode) -> bool:
    return any(ancestor.mem_id == container.mem_id for ancestor in self_and_ancestors(node))
