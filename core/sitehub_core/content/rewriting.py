"""Edit Markdown so that it still reads correctly when it is quoted outside its web page.

Relative links become absolute, base64 images are dropped, and HTML superscripts, struck text and formulas become
Markdown. Code is never changed. Regular expressions find the places, so a text that needs no edit is never parsed.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from sitehub_core.content.edits import Edit, apply_edits
from sitehub_core.content.embedded_html import embedded_html_edits
from sitehub_core.content.links import absolute_link, is_relative
from sitehub_core.content.markdown_events import blank_out_code
from sitehub_core.content.placeholders import EMBEDDED_IMAGE

Resolver = Callable[[str], str]
"""A function that takes a relative URL as it is written, and returns the URL to put in its place."""

_NOT_ABSOLUTE = r"(?!<?https?://)"
_DESTINATION = r"<(?P<angled>[^<>\n]++)>|(?P<bare>(?:[^\s()<`]|\([^\s()]*+\))++)"
_TITLE_OR_SIZE = r"""(?:\s+(?:"[^"\n]*"|'[^'\n]*'|=\d*x\d*))?"""
# [words](address "title")
_INLINE_LINK = re.compile(rf"\](?<!\\\])\(\s*+{_NOT_ABSOLUTE}(?:{_DESTINATION})(?={_TITLE_OR_SIZE}\s*\))")
# [label]: address "title"
_LINK_DEFINITION = re.compile(
    rf"^ {{0,3}}\[(?!\^)[^\]\n]++\]:\s*+{_NOT_ABSOLUTE}(?:{_DESTINATION})(?={_TITLE_OR_SIZE} *$)", re.M
)
# <a href="address">, <img src=address>
_HTML_LINK = re.compile(
    r"<(?<!\\<)(?:a|img|iframe|video|audio|source|embed)(?=\s)[^<>]*?\s(?:href|src)="
    rf"""(?P<quote>["'])?+{_NOT_ABSOLUTE}(?P<bare>(?(quote)(?:(?!(?P=quote))[^`])++|[^\s<>`]++))""",
    re.I,
)
# Each pattern is under a substring that all its matches have, which is far quicker to look for.
_LINK_PATTERNS = {"](": _INLINE_LINK, "]:": _LINK_DEFINITION, "<": _HTML_LINK}

# An address needs one of `/.#?` and none of `{$\`. Anything else is more often `a[i](x)` or a formula than a link.
_LOOKS_LIKE_A_PATH = re.compile(r"[^{$\\/.#?]*+[/.#?][^{$\\]*+")
_MAX_PATH_CHARS_TESTED = 2000
_BASE64_DATA_URL = re.compile(
    r"data:[\w.+/;=-]{0,100};base64,[\w+/=%-]{40,}+(?:\n[\w+/=]++(?=[\n)\"']))*+", re.A
)
_HEADING_WITHOUT_SPACE = re.compile(r"^#{1,6}+(?=\S)", re.M)
_MAY_HOLD_CODE = re.compile(r"`|~~~|    |\t")


def make_quotable(markdown: str, base_url: str = "") -> str:
    """Return Markdown edited to read correctly outside its web page. `quoting_edits` lists the changes.

    Relative links are resolved against `base_url`, or stay as they are if it is empty.
    """

    def resolve(address: str) -> str:
        return absolute_link(address, base_url) if base_url else address

    return apply_edits(markdown, quoting_edits(markdown, resolve))


def quoting_edits(markdown: str, resolve: Resolver, others: Iterable[Edit] = ()) -> list[Edit]:
    """Return the edits that make Markdown read correctly outside its web page, sorted by position.

    They resolve relative links, drop embedded images, and rewrite HTML superscripts, struck text and formulas. `others`
    are more edits to merge in. An edit is left out if it overlaps an earlier one or touches code.
    """
    candidates = [
        *_link_edits(markdown, resolve),
        *_base64_edits(markdown),
        *embedded_html_edits(markdown),
        *others,
    ]
    edits: list[Edit] = []
    for edit in sorted(_edits_outside_code(markdown, candidates)):
        if not edits or edit.start >= edits[-1].end:
            edits.append(edit)
    return edits


def add_heading_spaces(markdown: str) -> str:
    """Rewrite `##Title` as `## Title`, for the Markdown dialects in which a heading needs no space."""
    edits = [Edit(*hashes.span(), hashes[0] + " ") for hashes in _HEADING_WITHOUT_SPACE.finditer(markdown)]
    return apply_edits(markdown, _edits_outside_code(markdown, edits))


def _edits_outside_code(markdown: str, edits: list[Edit]) -> list[Edit]:
    if not edits or not _MAY_HOLD_CODE.search(markdown):
        return edits
    prose = blank_out_code(markdown)
    return [edit for edit in edits if "`" not in prose[edit.start : edit.end]]


def _link_edits(markdown: str, resolve: Resolver) -> Iterator[Edit]:
    """Yield an edit for each link or image whose URL has to change."""
    for substring, pattern in _LINK_PATTERNS.items():
        if substring not in markdown:
            continue
        for link in pattern.finditer(markdown):
            group = "bare" if link["bare"] else "angled"
            address = _rewrite_address(link[group], resolve)
            if address != link[group]:
                yield Edit(*link.span(group), address)


def _rewrite_address(written: str, resolve: Resolver) -> str:
    if written.startswith("data:"):
        # Base64 data is left to `_base64_edits`, which also follows it over several lines.
        return written if _BASE64_DATA_URL.match(written) else EMBEDDED_IMAGE
    if is_relative(written) and _LOOKS_LIKE_A_PATH.fullmatch(written[:_MAX_PATH_CHARS_TESTED]):
        return resolve(written)
    return written


def _base64_edits(markdown: str) -> Iterator[Edit]:
    for data_url in _BASE64_DATA_URL.finditer(markdown):
        yield Edit(*data_url.span(), EMBEDDED_IMAGE)
