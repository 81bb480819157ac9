"""Cut one page (a reply-sized slice) of an item's text for `get_content`, by offset, heading or keyword."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from sitehub_core.model.errors import RequestError
from sitehub_core.model.limits import MAX_PAGE_CHARS, MAX_REPLY_CHARS
from sitehub_core.model.replies import dumps
from sitehub_core.model.requests import WORDS_FOR_NOTHING, ReadRequest
from sitehub_core.search.document import Document, NamedSection
from sitehub_core.search.locating import ItemScan
from sitehub_core.search.query import exact_form
from sitehub_core.search.scoring import Scorer, holds
from sitehub_core.search.summaries import (
    DOCSIFY_ANCHOR_PREFIX,
    best_line,
    find_link,
    match_spans,
    missing_words,
    section_url,
)
from sitehub_core.text.addresses import read_address

_MAX_OUTLINE_CHARS = 2000
_MAX_SHORT_OUTLINE_CHARS = 1000
"""The size limit for the outline (the list of headings) when the reply already shows the wanted section."""
_JSON_CHARS_PER_HEADING = 3
"""What JSON adds to each heading in a list: two quotes and a comma."""
_MIN_OUTLINE_HEADINGS = 2
_SECTIONS_AHEAD = 3
"""When a request names a section, how many of the sections after it are listed in the reply's outline."""
_ENVELOPE_CHARS = 700
"""The characters reserved in a reply for the fields that are added after its text has been cut to size."""
_MAX_ESCAPE_CHARS = 6
"""The most characters that JSON writes for one character of text."""
_MAX_ECHOED_NAME_CHARS = 80


class _Extent(NamedTuple):
    """The stretch of an item's content that a request asks for, before it is cut to the size of a page."""

    start: int
    end: int
    section: NamedSection | None = None
    is_requested_section: bool = False
    """True if the request asked for `section` by name. False if it is only where the keyword was found."""
    hint: str = ""


def build_page(document: Document, request: ReadRequest, scorer: Scorer) -> dict[str, Any]:
    """Return the reply to `get_content`: an item's metadata, one slice of its content, and the next offset."""
    content = document.content
    sections = list(document.readable.sections)
    extent = _choose_extent(document, sections, request, scorer)
    section = extent.section
    hint = extent.hint if content else "This item has no text besides its title."

    reply = dict(document.readable.card)
    if section and section.name:
        reply["section"] = section.name
        reply["url"] = section_url(reply["url"], section)
    if section and section.link:
        reply["link"] = section.link
    if extent.start:
        reply["offset"] = extent.start
    if extent.is_requested_section:  # The caller has seen the summary already.
        reply["summary"] = ""

    outline = _outline_for(extent, sections)
    room = MAX_REPLY_CHARS - _ENVELOPE_CHARS - len(dumps(reply)) - len(dumps(outline))
    end = min(extent.end, extent.start + request.max_len)
    text = cut_to_fit_json(content[extent.start : end], room)
    if reply["summary"] == text:  # Such as an image's caption.
        reply["summary"] = ""
    reply["content"] = text
    reply["total_len"] = len(content)

    next_offset = extent.start + len(text)
    if next_offset < len(content):
        reply["next_offset"] = next_offset
        reply["outline"] = outline
        is_outline_shortened = len(outline) < len(_with_names(sections))
        if is_outline_shortened and not section and not hint:
            hint = "The outline leaves out some headings; a keyword finds any passage."
    if hint:
        reply["hint"] = hint
    return reply


def section_for_fragment(fragment: str, document: Document) -> str:
    """Return the name of the section that a URL's fragment points to, or "" if it points to no heading."""
    if not fragment:
        return ""
    sections = list(document.readable.sections)
    for section in sections:
        if section.anchor.removeprefix(DOCSIFY_ANCHOR_PREFIX) == fragment:
            return section.name
    heading = exact_form(fragment.replace("-", " "))
    for section in sections:
        if exact_form(section.name) == heading:
            return section.name
    return ""


def _choose_extent(
    document: Document, sections: Sequence[NamedSection], request: ReadRequest, scorer: Scorer
) -> _Extent:
    """Choose the stretch of an item to read, by the request's section, or else its offset, or else its keyword."""
    length = len(document.content)
    offset = request.offset
    if offset > length:
        raise RequestError(f"offset {offset} is past the end; the item has {length} characters")

    section = _find_section(request.section, sections)
    if section:
        section_end = _section_end(section, sections, length)
        if offset and not section.start <= offset < section_end:
            # A caller who follows `next_offset` often repeats the section, and reads on even past its end.
            return _Extent(offset, length)
        return _Extent(offset or section.start, section_end, section, is_requested_section=True)
    if offset or not request.keyword:
        return _Extent(offset, length)

    match_offset, hint = _find_keyword(document, request.keyword, scorer)
    if match_offset is None:
        return _Extent(0, length, hint="The keyword is not in this item's text, so this is its start.")
    section = document.readable.section_at(match_offset)
    start = _start_before_match(document.content, match_offset, section, request.max_len)
    return _Extent(start, length, section, hint=hint)


def _find_keyword(document: Document, keyword: str, scorer: Scorer) -> tuple[int | None, str]:
    """Return the offset where an item best matches a keyword or links to it, and a hint if some words are missing."""
    address = read_address(keyword)
    if address:
        link_offset = find_link(document.content, [address.key])
        if link_offset is not None or address.has_scheme:
            return link_offset, ""

    scan = scorer.scan(document.searchable)
    if not any(holds(scan.original, word) for word in scorer.query.required):
        return None, ""
    hint = ""
    missing = missing_words(scan, scorer.query)
    if missing:
        hint = f"This item lacks {', '.join(missing)}, so this is the best match of the other words."
    return _best_match_offset(document, scan, scorer), hint


def _find_section(name: str, sections: Sequence[NamedSection]) -> NamedSection | None:
    """Return the section that a request names, by its heading, its anchor or a part of its heading.

    Return None if the name is empty or a placeholder such as "none". Raise `RequestError` if no section fits.
    """
    named = _with_names(sections)
    for section in named:
        if section.name == name:
            return section
    if name.lower() in WORDS_FOR_NOTHING:
        return None

    wanted = _comparable(name.lstrip("#"))
    anchor = unquote(name.lstrip("#"))
    headings = [(_comparable(section.name), section) for section in named]
    for heading, section in headings:
        if heading == wanted:
            return section
    for section in named:
        if anchor and section.anchor == anchor:
            return section
    for heading, section in headings:
        if wanted and wanted in heading:
            return section

    if not named:
        raise RequestError("this item has no headings; read it by offset or by keyword")
    outline = dumps(_outline(sections, _MAX_OUTLINE_CHARS))
    raise RequestError(f"no section is named {name[:_MAX_ECHOED_NAME_CHARS]!r}; the headings are {outline}")


def _comparable(heading: str) -> str:
    """Normalise a heading for comparison: apply `fold` and remove all spaces."""
    return exact_form(heading).replace(" ", "")


def _with_names(sections: Sequence[NamedSection]) -> list[NamedSection]:
    return [section for section in sections if section.name]


def _section_end(section: NamedSection, sections: Sequence[NamedSection], content_length: int) -> int:
    """Return the offset where a section ends, which is at the next section of its level or above."""
    for other in sections:
        if other.start > section.start and other.level <= section.level:
            return other.start
    return content_length


def _best_match_offset(document: Document, scan: ItemScan, scorer: Scorer) -> int | None:
    """Return the offset in an item's content where it best matches the keyword, or None if it does not match."""
    readable = document.readable
    content = document.content
    line = best_line(scan, readable, scorer, in_content=True)
    if line is None:
        return None
    start = readable.passage_starts[line]
    later_starts = [other for other in readable.passage_starts if other > start]
    end = min(later_starts, default=len(content))
    spans = match_spans(content[start:end], scorer.query)
    if not spans:
        # Where markup hides a passage's first words, its offset is only a lower bound, so look a little further.
        spans = match_spans(content[start : end + MAX_PAGE_CHARS], scorer.query)
    if not spans:
        return start
    match_start, _ = spans[0]
    return start + match_start


def _start_before_match(content: str, match_offset: int, section: NamedSection | None, max_len: int) -> int:
    """Return the offset at which to start the returned text, so that a keyword match falls in its first third.

    The start of the match's section is preferred, and then the start of a line.
    """
    if len(content) <= max_len:
        return 0
    earliest = max(0, match_offset - max_len // 3)
    section_start = section.start if section else 0
    if section_start >= earliest:
        return section_start
    newline = content.find("\n", earliest, match_offset)
    if newline < 0:
        return earliest
    return newline + 1


def cut_to_fit_json(text: str, room: int) -> str:
    """Shorten a text until its JSON form, escapes included, fits in `room` characters. One character always stays."""
    while len(text) > 1:
        excess = len(dumps(text)) - room
        if excess <= 0:
            break
        to_remove = max(1, excess // _MAX_ESCAPE_CHARS)
        text = text[: max(1, len(text) - to_remove)]
    return text


def _outline_for(extent: _Extent, sections: Sequence[NamedSection]) -> list[str]:
    """Return the headings to list in a `get_content` reply. They are fewer if the reply is at a particular section."""
    section = extent.section
    if section is None:
        return _outline(sections, _MAX_OUTLINE_CHARS)
    if not extent.is_requested_section:
        return _outline(sections, _MAX_SHORT_OUTLINE_CHARS)
    # A caller who names a section has seen the whole outline, and needs only what comes next.
    inside = [other for other in sections if section.start < other.start < extent.end]
    after = [other for other in sections if other.start >= extent.end and other.level <= section.level]
    return _outline(inside + after[:_SECTIONS_AHEAD], _MAX_SHORT_OUTLINE_CHARS)


def _outline(sections: Sequence[NamedSection], max_chars: int) -> list[str]:
    """Return the headings that fit in `max_chars`. The deepest levels are dropped first, then the last headings."""
    listed = _with_names(sections)
    levels = sorted({section.level for section in listed})
    while len(levels) > 1 and len(dumps([section.name for section in listed])) > max_chars:
        deepest = levels.pop()
        shallower = [section for section in listed if section.level < deepest]
        if len(shallower) < _MIN_OUTLINE_HEADINGS:
            break
        listed = shallower

    outline = []
    used_chars = 0
    for section in listed:
        used_chars += len(section.name) + _JSON_CHARS_PER_HEADING
        if used_chars > max_chars:
            break
        outline.append(section.name)
    return outline
