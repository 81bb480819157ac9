"""Removing hidden text from the values in front matter, since titles, summaries and templates show those values."""

from dataclasses import replace

from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.sources.folder.front_matter import FrontMatter

# Tools fill these fields in from the top of the body, hidden parts included.
_SUMMARY_FIELDS = ("description", "summary", "excerpt")
# A value that holds none of these has no comment, hidden element, container or link definition.
_MARKUP_SIGNS = ("<", ":::", "]:")


def screen_front_matter(front: FrontMatter, body: str = "") -> FrontMatter:
    """Return a copy of front matter with comments and other hidden parts removed from its values.

    A summary is dropped if it quotes text that is hidden in the page's `body`.
    """
    fields = {}
    for name, values in front.fields.items():
        excerpt_of = body if name in _SUMMARY_FIELDS else ""
        fields[name] = tuple(screen_value(value, excerpt_of) for value in values)
    return replace(front, fields=fields)


def screen_value(value: str, excerpt_of: str = "") -> str:
    """Remove comments and other hidden parts from a short value, such as a title.

    For a summary, pass the page's body as `excerpt_of`. The summary is then dropped if it quotes text that is hidden
    in the body.
    """
    has_markup = any(sign in value for sign in _MARKUP_SIGNS)
    if not has_markup and not excerpt_of:
        return value
    return visible_text(value, "markdown", Rules(), excerpt_of=excerpt_of).markdown
