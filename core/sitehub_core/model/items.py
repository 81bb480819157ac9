"""`Item`, the common form into which every source converts its posts, pages and files, and the types of its parts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, NamedTuple


@dataclass(frozen=True, slots=True)
class Section:
    """A section of an item's text. It runs from `start` to the next heading of the same or a higher rank."""

    start: int
    """Where the section's first line starts in `Item.content`, in characters."""
    heading: str
    """The heading as plain text."""
    level: int = 2
    anchor: str = ""
    """The section's URL fragment on the published site, not percent-encoded. A result in this section links there."""
    link: str = ""
    """The URL that this section is about, such as the link that one story in a newsletter recommends."""
    role: Literal["heading", "entry", "label"] = "heading"
    """What sort of section this is.

    A "heading" is an ordinary section. An "entry" has a subject of its own, like one story in a newsletter, and is
    searched separately from the rest of the item. A "label" is a heading that the source added, such as "Accepted
    answer". A caller can ask for that section by name, but the label's words are not searched.
    """

    @property
    def is_part(self) -> bool:
        return self.role == "entry"


class Withheld(NamedTuple):
    """Names the markup around a piece of text that the hub removed from an item because the text may be private.

    The markup is a shortcode such as `[hide]…[/hide]`, a block, or a pair of opening and closing comments.
    If a database row's whole body is locked, `name` names the rule that locks it instead.
    """

    name: str
    is_unknown: bool = False
    """Whether the text was removed only because the hub does not recognise the markup's name.

    Adding the name to the `shown_shortcodes` setting would then make the hub serve the text.
    """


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
    """Extra fields for replies that only this kind of site has, such as a file's `size`. Omit fields with no value."""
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
    """One `Withheld` for each piece of possibly private text that was removed from the item. `doctor` counts them."""
    is_screened: bool = field(default=False, kw_only=True, compare=False, repr=False)
    """Whether `visible_text` has already removed the text that the site hides from visitors.

    If not, the hub removes that text itself, parsing `content` as Markdown.
    """


@dataclass(frozen=True, slots=True)
class Skipped:
    """Stands in for an item that could not be read, and says why. Never use it for a draft, which is just left out."""

    id: str
    reason: str
