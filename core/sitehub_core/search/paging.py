"""One page of an item: from an offset, under a heading, or around a keyword."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from sitehub_core.model.errors import RequestError
from sitehub_core.model.limits import MAX_PAGE_CHARS, MAX_REPLY_CHARS
from sitehub_core.model.replies import dumps
from sitehub_core.model.requests import WORDS_FOR_NOTHING, ReadRequest
from sitehub_core.search.document import Document, NamedSection
from sitehub_core.search.query import exact_form
from sitehub_core.search.scoring import Scorer
from sitehub_core.search.summaries import best_line, match_spans, url_of

_OUTLINE_CHARS = 2000
_SECTIONS_AHEAD = 3
_ROOM_FOR_ENVELOPE = 700


def page_of(document: Document, request: ReadRequest, scorer: Scorer) -> dict[str, Any]:
    content, shown = document.content, document.readable
    places = list(shown.places)
    reply = dict(shown.card)
    start, end, place, hint = request.offset, len(content), None, ""
    if start > end:
        raise RequestError(f"offset {start} is past the end; the item has {end} characters")
    if named := _named(request.section, places):
        later = (other.start for other in places if other.start > named.start and other.level <= named.level)
        section_end = next(later, end)
        # A caller who follows `next_offset` often repeats the section, and reads on even past its end.
        if not start or named.start <= start < section_end:
            start, end, place = start or named.start, section_end, named
    elif not start and request.keyword:
        if (match := _best_match(document, scorer)) is None:
            hint = "The keyword is not in this item's text, so this is its start."
        else:
            place = shown.place_at(match)
            start = _lead_in(content, match, place, request.max_len)
    if not content:
        hint = "This item has no text besides its title."
    if place and place.name:
        reply |= {"section": place.name, "url": url_of(reply["url"], place)}
    if place and place.link:
        reply["link"] = place.link
    if start:
        reply["offset"] = start

    if named and place:  # The caller has seen the summary and the outline, and needs only the way on.
        reply["summary"] = ""
        inside = [other for other in places if place.start < other.start < end]
        after = [other for other in places if other.start >= end and other.level <= place.level]
        outline = _outline(inside + after[:_SECTIONS_AHEAD], _OUTLINE_CHARS // 2)
    else:
        outline = _outline(places, _OUTLINE_CHARS // 2 if place else _OUTLINE_CHARS)
    room = MAX_REPLY_CHARS - _ROOM_FOR_ENVELOPE - len(dumps(reply)) - len(dumps(outline))
    text = content[start : min(end, start + request.max_len)]
    while (excess := len(dumps(text)) - room) > 0 and len(text) > 1:  # Escapes take room too.
        text = text[: max(1, len(text) - max(1, excess // 6))]
    if reply["summary"] == text:  # Such as an image's caption.
        reply["summary"] = ""
    reply |= {"content": text, "total_len": len(content)}
    if start + len(text) < len(content):
        reply |= {"next_offset": start + len(text), "outline": outline}
        if len(outline) < sum(bool(other.name) for other in places) and not place:
            hint = hint or "The outline leaves out some headings; a keyword finds any passage."
    return reply | {"hint": hint} if hint else reply


def section_at(fragment: str, document: Document) -> str:
    """The name of the section that an address's fragment leads to. A page's other anchors lead to none."""
    places = [place for place in document.readable.places if fragment]
    anchored = (place for place in places if place.anchor.removeprefix("?id=") == fragment)
    named = (place for place in places if exact_form(place.name) == exact_form(fragment.replace("-", " ")))
    return next((place.name for group in (anchored, named) for place in group), "")


def _named(section: str, places: Sequence[NamedSection]) -> NamedSection | None:
    wanted = exact_form(section.lstrip("#")).replace(" ", "")
    names = [(exact_form(place.name).replace(" ", ""), place) for place in places if place.name]
    choices = [place for _, place in names if place.name == section]
    if not choices and section.lower() in WORDS_FOR_NOTHING:
        return None
    choices += [place for name, place in names if name == wanted]
    choices += [place for _, place in names if place.anchor and place.anchor == unquote(section.lstrip("#"))]
    choices += [place for name, place in names if wanted and wanted in name]
    if choices:
        return choices[0]
    if not names:
        raise RequestError("this item has no headings; read it by offset or by keyword")
    raise RequestError(f"no section is named {section[:80]!r}; the headings are {dumps(_outline(places))}")


def _best_match(document: Document, scorer: Scorer) -> int | None:
    shown, query = document.readable, scorer.query
    line = best_line(scorer.match(document.searchable), shown, scorer, in_content=True)
    if line is None:
        return None
    start = shown.starts[line]
    # Where markup hides a passage's first words, its offset is only a lower bound, so look a little further.
    end = min((other for other in shown.starts if other > start), default=len(document.content))
    spans = match_spans(document.content[start:end], query) or match_spans(
        document.content[start : end + MAX_PAGE_CHARS], query
    )
    return start + spans[0][0] if spans else start


def _lead_in(content: str, match: int, place: NamedSection | None, max_len: int) -> int:
    """Start at the match's heading if that is near, else at a line shortly before the match."""
    if len(content) <= max_len:
        return 0
    earliest = max(0, match - max_len // 3)
    if (place.start if place else 0) >= earliest:
        return place.start if place else 0
    return content.find("\n", earliest, match) + 1 or earliest


def _outline(places: Sequence[NamedSection], room: int = _OUTLINE_CHARS) -> list[str]:
    """The headings, without the deepest levels if all of them would cost too much."""
    named = [place for place in places if place.name]
    levels = sorted({place.level for place in named})
    while len(levels) > 1 and len(dumps([place.name for place in named])) > room:
        deepest = levels.pop()
        if len(upper := [place for place in named if place.level < deepest]) < 2:
            break
        named = upper
    outline = []
    for place in named:
        if (room := room - len(place.name) - 3) < 0:
            break
        outline.append(place.name)
    return outline
