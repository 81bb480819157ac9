"""The fragment that each site generator gives a heading."""

import re
import string
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from sitehub_core.content.reader import Line, tidy

Generator = Literal["vuepress1", "vuepress2", "vitepress", "plain"]
"""`plain` is any other site: links are file paths, and anchors are made as GitHub, Astro and Hugo do."""

_DROPPED = re.compile("[\u0300-\u036f\0-\x1f]")
_SEPARATOR = rf"\s\ufeff{re.escape(string.punctuation)}“”‘’"
_SEPARATORS = re.compile(f"[{_SEPARATOR}]+")
_SEPARATORS_AND_DASHES = re.compile(f"[{_SEPARATOR}–—]+")
_EMOJI_CODE = re.compile(r":[a-z0-9_+-]{1,40}:")
_LONE_CODE = re.compile(r"(?<!\S):[a-z_]{2,40}:(?!\S)")
_ATTRIBUTES = re.compile(r"\{ ?(?=[.#])(?:\.[\w-]++ ?)*+(?:#([^\s{}]++))?[^{}]*+\}\s*+$")


def slugify(text: str, generator: Generator) -> str:
    if generator == "plain":
        kept = (
            char for char in text.strip().lower() if char in " -_" or unicodedata.category(char)[0] in "LNM"
        )
        return "".join(kept).replace(" ", "-")
    separators = _SEPARATORS_AND_DASHES if generator == "vuepress1" else _SEPARATORS
    slug = separators.sub("-", _DROPPED.sub("", unicodedata.normalize("NFKD", text))).strip("-")
    return re.sub(r"^(?=[0-9])", "_", slug).lower()


def name_headings(lines: Iterable[Line], generator: Generator) -> None:
    """Give each heading its anchor, and take out of its text what is not part of its name."""
    taken: set[str] = set()
    repeats: dict[str, int] = {}
    for line in lines:
        if line.kind != "heading":
            continue
        slug = line.anchor = _slug(line, generator)
        while line.anchor in taken:
            repeats[slug] = repeats.get(slug, int(generator == "vuepress1")) + 1
            line.anchor = f"{slug}-{repeats[slug]}"
        taken.add(line.anchor)
        line.text = tidy(_without_emoji_codes(_ATTRIBUTES.sub("", line.text)))


def _slug(heading: Line, generator: Generator) -> str:
    keeps_entities = generator == "vitepress"
    runs = [
        ("".join((keeps_entities and run.entity) or run.text for run in group), is_code)
        for is_code, group in groupby(heading.runs, lambda run: run.is_code)
    ]
    honours_ids = generator in ("vitepress", "plain")
    ends_in_text = runs and not runs[-1][1]
    custom = _ATTRIBUTES.search(runs[-1][0]) if ends_in_text else None
    if honours_ids and custom:
        if custom[1]:
            return custom[1]
        runs[-1] = (runs[-1][0][: custom.start()], False)
    name = "".join(text if is_code else _without_emoji_codes(text) for text, is_code in runs)
    return slugify(name, generator) or ("heading" if generator == "vuepress2" else "")


def _without_emoji_codes(text: str) -> str:
    """`:tada:` goes, and the `:vector:` of `std::vector::size` stays."""
    if not _EMOJI_CODE.search(text):
        return text
    from rich.emoji import Emoji

    text = _LONE_CODE.sub("", text)  # The generators know more names than rich does.
    return _EMOJI_CODE.sub(lambda code: code[0] if Emoji.replace(code[0]) == code[0] else "", text)
