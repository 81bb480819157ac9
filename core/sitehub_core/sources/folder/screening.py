"""Front matter as a visitor could see it, since titles, summaries and templates are made from its values."""

import re
from collections.abc import Iterator
from dataclasses import replace

from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.sources.folder.front_matter import FrontMatter

# Tools fill these in from the top of the body, hidden parts included.
_SUMMARY_FIELDS = ("description", "summary", "excerpt")
_MARKUP_SIGNS = ("<", ":::", "]:")
_SHORTEST_QUOTE = 4


def screened_front_matter(front: FrontMatter, body: str = "", hidden_text: str = "") -> FrontMatter:
    """Take the hidden parts out of each value, and drop a summary that quotes the hidden text of `body`."""
    fields = {}
    for name, values in front.fields.items():
        may_quote = name in _SUMMARY_FIELDS and _shares_letters(" ".join(values), hidden_text)
        fields[name] = tuple(screened(value, body if may_quote else "") for value in values)
    return replace(front, fields=fields)


def screened(value: str, summarised: str = "") -> str:
    """A title or another short value without its hidden parts. `summarised` is a body that it may quote."""
    if not summarised and not any(sign in value for sign in _MARKUP_SIGNS):
        return value
    return visible_text(value, "markdown", Rules(), excerpt_of=summarised).markdown


def _shares_letters(summary: str, hidden_text: str) -> bool:
    """A quick test, which spares most pages the comparison of their whole body."""
    return bool(hidden_text) and not set(_runs(summary)).isdisjoint(_runs(hidden_text))


def _runs(text: str) -> Iterator[str]:
    letters = re.sub(r"[\W_]", "", text)
    return (letters[start : start + _SHORTEST_QUOTE] for start in range(len(letters) - _SHORTEST_QUOTE + 1))
