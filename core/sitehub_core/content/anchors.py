"""Work out the anchor (the URL fragment) that each static site generator gives a heading."""

import re
import string
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from sitehub_core.content.markdown_lines import Line, TextRun, tidy_line

Generator = Literal["vuepress1", "vuepress2", "vitepress", "plain"]
"""The static site generator that builds a site from Markdown files.

`plain` stands for any generator not named here. Links are then file paths, and anchors follow the rules that GitHub,
Astro and Hugo use.
"""

_ACCENTS_AND_CONTROLS = re.compile("[\u0300-\u036f\0-\x1f]")
_SEPARATOR_CHARACTERS = rf"\s\ufeff{re.escape(string.punctuation)}“”‘’"
_SEPARATORS = re.compile(f"[{_SEPARATOR_CHARACTERS}]+")
_SEPARATORS_AND_DASHES = re.compile(f"[{_SEPARATOR_CHARACTERS}–—]+")
_BEFORE_LEADING_DIGIT = re.compile(r"^(?=[0-9])")
_EMOJI_CODE = re.compile(r":[a-z0-9_+-]{1,40}:")
_EMOJI_CODE_BETWEEN_SPACES = re.compile(r"(?<!\S):[a-z_]{2,40}:(?!\S)")
# The attributes at the end of a heading: `{#install}`, `{.wide #install}`.
_ATTRIBUTES = re.compile(r"\{ ?(?=[.#])(?:\.[\w-]++ ?)*+(?:#(?P<id>[^\s{}]++))?[^{}]*+\}\s*+$")


def slugify(text: str, generator: Generator) -> str:
    """Return the slug that a site generator makes of a text: `Quick Start!` gives `quick-start`."""
    if generator == "plain":
        kept = filter(_is_kept_by_github, text.strip().lower())
        return "".join(kept).replace(" ", "-")
    separators = _SEPARATORS_AND_DASHES if generator == "vuepress1" else _SEPARATORS
    unaccented = _ACCENTS_AND_CONTROLS.sub("", unicodedata.normalize("NFKD", text))
    slug = separators.sub("-", unaccented).strip("-")
    return _BEFORE_LEADING_DIGIT.sub("_", slug).lower()


def name_headings(lines: Iterable[Line], generator: Generator) -> None:
    """Set a unique `anchor` on each heading of a page, and remove `{#id}` and emoji codes from its text."""
    first_suffix = 2 if generator == "vuepress1" else 1
    used_anchors: set[str] = set()
    next_suffixes: dict[str, int] = {}
    for line in lines:
        if line.kind != "heading":
            continue
        slug = _heading_slug(line, generator)
        anchor = slug
        while anchor in used_anchors:
            suffix = next_suffixes.get(slug, first_suffix)
            next_suffixes[slug] = suffix + 1
            anchor = f"{slug}-{suffix}"
        used_anchors.add(anchor)
        line.anchor = anchor
        line.text = tidy_line(_remove_emoji_codes(_ATTRIBUTES.sub("", line.text)))


def _is_kept_by_github(character: str) -> bool:
    """Return whether a character is a space, hyphen, underscore, letter, number or combining mark."""
    return character in " -_" or unicodedata.category(character)[0] in "LNM"


def _heading_slug(heading: Line, generator: Generator) -> str:
    """Return a heading's anchor, before a suffix such as `-1` is added to make a repeated heading unique."""
    runs = _join_runs(heading.runs, keep_entities=generator == "vitepress")

    reads_attributes = generator in ("vitepress", "plain")
    ends_in_prose = bool(runs) and not runs[-1].is_code
    if reads_attributes and ends_in_prose:
        last = runs[-1]
        attributes = _ATTRIBUTES.search(last.text)
        if attributes and attributes["id"]:
            return attributes["id"]
        if attributes:
            runs[-1] = last._replace(text=last.text[: attributes.start()])

    name = ""
    for run in runs:
        name += run.text if run.is_code else _remove_emoji_codes(run.text)
    slug = slugify(name, generator)
    if not slug and generator == "vuepress2":
        return "heading"
    return slug


def _join_runs(runs: Iterable[TextRun], *, keep_entities: bool) -> list[TextRun]:
    """Merge adjacent pieces of a heading that are both prose or both inline code.

    With `keep_entities`, an HTML entity such as `&amp;` is not decoded.
    """
    joined = []
    for is_code, neighbours in groupby(runs, lambda run: run.is_code):
        if keep_entities:
            text = "".join(run.entity or run.text for run in neighbours)
        else:
            text = "".join(run.text for run in neighbours)
        joined.append(TextRun(text, is_code, entity=""))
    return joined


def _remove_emoji_codes(text: str) -> str:
    """Remove emoji codes such as `:tada:`, but not the `:vector:` of `std::vector::size`."""
    if not _EMOJI_CODE.search(text):
        return text
    from rich.emoji import Emoji

    def remove_if_known(code: re.Match[str]) -> str:
        is_emoji = Emoji.replace(code[0]) != code[0]
        return "" if is_emoji else code[0]

    text = _EMOJI_CODE_BETWEEN_SPACES.sub("", text)  # The generators know more names than rich does.
    return _EMOJI_CODE.sub(remove_if_known, text)
