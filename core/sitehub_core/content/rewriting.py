"""Small edits that make Markdown fit to quote: whole addresses, no embedded bytes, no misleading tags.

Patterns find the places, so a text that has none is never parsed. Code is never touched.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from sitehub_core.content.edits import Edit, edited
from sitehub_core.content.embedded_html import plainer_elements
from sitehub_core.content.events import outside_code
from sitehub_core.content.inline import EMBEDDED_IMAGE, absolute, is_relative
from sitehub_core.model.items import Section

_MAY_HOLD_CODE = re.compile(r"`|~~~|    |\t")
_WHOLE = r"(?!<?https?://)"
_DESTINATION = r"<(?P<angled>[^<>\n]++)>|(?P<bare>(?:[^\s()<`]|\([^\s()]*+\))++)"
_TITLE = r"""(?:\s+(?:"[^"\n]*"|'[^'\n]*'|=\d*x\d*))?"""
_LINKS = (
    re.compile(rf"\](?<!\\\])\(\s*+{_WHOLE}(?:{_DESTINATION})(?={_TITLE}\s*\))"),
    re.compile(rf"^ {{0,3}}\[(?!\^)[^\]\n]++\]:\s*+{_WHOLE}(?:{_DESTINATION})(?={_TITLE} *$)", re.M),
    re.compile(
        r"<(?<!\\<)(?:a|img|iframe|video|audio|source|embed)(?=\s)[^<>]*?\s(?:href|src)="
        rf"""(?P<quote>["'])?+{_WHOLE}(?P<bare>(?(quote)(?:(?!(?P=quote))[^`])++|[^\s<>`]++))""",
        re.I,
    ),
)
# Other words in brackets are more often `a[i](x)` or a formula than a link.
_LOOKS_LIKE_A_PATH = re.compile(r"[^{$\\/.#?]*+[/.#?][^{$\\]*+")
_EMBEDDED_BYTES = re.compile(
    r"data:[\w.+/;=-]{0,100};base64,[\w+/=%-]{40,}+(?:\n[\w+/=]++(?=[\n)\"']))*+", re.A
)
_CRAMPED_HEADING = re.compile(r"^#{1,6}+(?=\S)", re.M)

Resolver = Callable[[str], str]
"""Takes a relative address as written, and gives the one to put in its place."""


def quotable(markdown: str, base_url: str = "") -> str:
    """With addresses as a browser on the page at `base_url` would follow them."""
    resolve = (lambda address: absolute(address, base_url)) if base_url else str
    return edited(markdown, quoting_edits(markdown, resolve))


def quoting_edits(markdown: str, resolve: Resolver, others: Iterable[Edit] = ()) -> list[Edit]:
    """With the others, in order, and none overlapping another."""
    edits: list[Edit] = []
    for edit in sorted(_outside_code(markdown, [*_edits(markdown, resolve), *others])):
        if not edits or edit.start >= edits[-1].end:
            edits.append(edit)
    return edits


def with_spaced_headings(markdown: str) -> str:
    """For the dialects in which `##Title` is a heading."""
    spaced = [Edit(*marks.span(), marks[0] + " ") for marks in _CRAMPED_HEADING.finditer(markdown)]
    return edited(markdown, _outside_code(markdown, spaced))


def shifted(sections: Sequence[Section], edits: Sequence[Edit]) -> tuple[Section, ...]:
    """The sections, where they start once the edits are made. One that starts inside an edit is gone."""
    ends = [edit.end for edit in edits]
    growth = [0, *accumulate(len(edit.text) - (edit.end - edit.start) for edit in edits)]
    kept = []
    for section in sections:
        done = bisect_right(ends, section.start)
        is_removed = done < len(edits) and edits[done].start < section.start
        if not is_removed:
            kept.append(replace(section, start=section.start + growth[done]))
    return tuple(kept)


def _outside_code(markdown: str, edits: list[Edit]) -> list[Edit]:
    if not edits or not _MAY_HOLD_CODE.search(markdown):
        return edits
    prose = outside_code(markdown)
    return [edit for edit in edits if "`" not in prose[edit.start : edit.end]]


def _edits(markdown: str, resolve: Resolver) -> Iterator[Edit]:
    for pattern, sign in zip(_LINKS, ("](", "]:", "<"), strict=True):
        for link in pattern.finditer(markdown) if sign in markdown else ():
            group = "bare" if link["bare"] else "angled"
            written = link[group]
            if written.startswith("data:"):
                if not _EMBEDDED_BYTES.match(written):
                    yield Edit(*link.span(group), EMBEDDED_IMAGE)
            elif is_relative(written) and _LOOKS_LIKE_A_PATH.fullmatch(written[:2000]):
                address = resolve(written)
                if address != written:
                    yield Edit(*link.span(group), address)
    for embedded in _EMBEDDED_BYTES.finditer(markdown):
        yield Edit(*embedded.span(), EMBEDDED_IMAGE)
    yield from plainer_elements(markdown)
