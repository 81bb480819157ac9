"""The things that can be wrong when an anonymous visitor opens an item's link, such as a login page or missing text."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sitehub_core.discovery.visit.text_comparison import Segment


class FaultCause(Enum):
    """The reason why an item's web page did not show the text that the hub serves."""

    REFUSED = auto()
    """The server denies access to an anonymous visitor, or redirects to a login page."""
    ABSENT = auto()
    """The link leads to no page, as with status 404."""
    LOCKED = auto()
    """The page lacks some of the item's text, and asks for a login, a password or a payment."""
    OTHER_PAGE = auto()
    """The page has neither the item's title nor its text."""
    LACKS_TEXT = auto()
    """The page is the item's own, but lacks some of the item's text."""
    BROKEN = auto()
    """The server cannot be reached, or answers with an error such as 500."""
    UNDECIDED = auto()
    """The page could not be compared, for example because the server is busy or the page needs a browser."""

    @property
    def is_conclusive(self) -> bool:
        """Whether this cause proves that a visitor cannot read the item. A busy or broken server proves nothing."""
        return self not in (FaultCause.BROKEN, FaultCause.UNDECIDED)


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing that is wrong with an item's web page, or that prevented comparing the page with the item's text."""

    cause: FaultCause
    detail: str
    """Words that complete the sentence "its link …", such as "answers 404". They never quote the item's text."""
    missing: Sequence[Segment] = ()
    """The pieces of the item's text that its page does not show."""

    @property
    def shortcodes(self) -> list[str]:
        """The names of the shortcodes that enclose the text which the page does not show."""
        return sorted({segment.shortcode for segment in self.missing if segment.shortcode})


class LinkError(Exception):
    """Raised when opening an item's link gives no web page that can be compared with the item's text."""

    def __init__(self, cause: FaultCause, detail: str) -> None:
        super().__init__(detail)
        self.fault = Fault(cause, detail)
