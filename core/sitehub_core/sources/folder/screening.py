"""Front matter as a visitor could see it, since titles, summaries and templates are made from its values."""

from dataclasses import replace

from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.sources.folder.front_matter import FrontMatter

# Tools fill these in from the top of the body, hidden parts included.
_SUMMARY_FIELDS = ("description", "summary", "excerpt")
_MARKUP_SIGNS = ("<", ":::", "]:")


def screened_front_matter(front: FrontMatter, body: str = "") -> FrontMatter:
    """Take the hidden parts out of each value, and drop a summary that quotes the hidden text of `body`."""
    fields = {}
    for name, values in front.fields.items():
        summarised = body if name in _SUMMARY_FIELDS else ""
        fields[name] = tuple(screened_value(value, summarised) for value in values)
    return replace(front, fields=fields)


def screened_value(value: str, summarised: str = "") -> str:
    """A title or another short value without its hidden parts. `summarised` is a body that it may quote."""
    if not summarised and not any(sign in value for sign in _MARKUP_SIGNS):
        return value
    return visible_text(value, "markdown", Rules(), excerpt_of=summarised).markdown
