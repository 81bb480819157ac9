"""The one record shape that every source maps to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, NamedTuple


class FileTime(datetime):
    """A date that comes from a file's modification time. Copying changes that, so filters and sorting ignore it."""


@dataclass(frozen=True, slots=True)
class Section:
    """A stretch of an item's content. It runs from `start` to the next section of its level or above."""

    start: int
    """Where the section's first line starts in `Item.content`, in characters."""
    heading: str
    """The heading as plain text."""
    level: int = 2
    anchor: str = ""
    """The section's URL fragment on the published site, not percent-encoded. A result in this section links there."""
    link: str = ""
    """The address that this section is about, such as the link of a newsletter's entry."""
    role: Literal["heading", "entry", "label"] = "heading"
    """An entry is a part of the item with a subject of its own, and is searched by itself. A label is a heading
    that the source added ("Accepted answer"): it can be read by name, but is not searched."""

    @property
    def is_part(self) -> bool:
        return self.role == "entry"


class Withheld(NamedTuple):
    """A shortcode, a block or a pair of comments whose text was kept out of an item."""

    name: str
    is_unknown: bool = False
    """Whether the text was withheld only because its name is unknown, so that `shown_shortcodes` would let it in."""


@dataclass(frozen=True, slots=True)
class Item:
    """One public thing on a site: an article, a page, a question with its answers, a file, an image."""

    id: str
    title: str
    content: str = ""
    """The item's text as Markdown, with `\\n` line ends."""
    summary: str = ""
    url: str | None = None
    updated_at: date | None = None
    """When the item last changed. A datetime with no zone is taken to be in the site's `timezone`."""
    tags: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    """The item's categories. They are searched and filtered like tags, but are not listed in replies."""
    extra: Mapping[str, str | int | float | bool] = field(default_factory=dict)
    """The kind's own reply keys, such as `size`. Leave out keys that have no value."""
    sections: tuple[Section, ...] | None = None
    """The item's sections, in order of `start`. With None, the headings of `content` are used."""
    warnings: tuple[str, ...] = ()
    """Problems with the item that could be worked around. They are logged, and `doctor` shows them."""
    aliases: tuple[str, ...] = field(default=(), kw_only=True)
    """Other names for the item. They are searched like its title, and are not shown."""
    unanswered: bool = field(default=False, kw_only=True)
    """Whether the item is a question with no answer. It then ranks below other items that match equally well."""
    published_at: date | None = None
    """When the item was first published, if that is known."""
    withheld: tuple[Withheld, ...] = field(default=(), kw_only=True, compare=False)
    """An entry for each stretch of text that was withheld from the item. `doctor` counts them."""
    is_screened: bool = field(default=False, kw_only=True, compare=False, repr=False)
    """Whether hidden text has been removed by `visible_text`. If not, the hub removes it, reading Markdown."""


@dataclass(frozen=True, slots=True)
class Skipped:
    """Something that should have been an item and could not be read. Never use it for a draft."""

    id: str
    reason: str
