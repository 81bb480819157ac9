"""What a visitor can find wrong with an item."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from sitehub_core.discovery.visit.passages import Passage


class Cause(Enum):
    """Why a page did not show what is served."""

    REFUSED = auto()
    """The server turns a visitor away, or to a login page."""
    ABSENT = auto()
    """There is nothing at the link."""
    LOCKED = auto()
    """The page lacks text, and asks for a login, a password or a payment."""
    OTHER_PAGE = auto()
    """The page has neither the item's title nor its text."""
    LACKS_TEXT = auto()
    BROKEN = auto()
    """The server cannot be reached, or fails."""
    UNDECIDED = auto()
    """The server is busy, or its page cannot be read without a browser."""

    @property
    def is_proof(self) -> bool:
        """Whether it shows that a visitor cannot read the item, rather than that we could not tell."""
        return self not in (Cause.BROKEN, Cause.UNDECIDED)


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing that is wrong with an item's link, or that kept it from being compared."""

    cause: Cause
    detail: str
    """It continues "its link …", and quotes nothing of the item."""
    lacking: Sequence[Passage] = ()

    @property
    def shortcodes(self) -> list[str]:
        """The shortcodes that enclose what the page lacks."""
        return sorted({passage.shortcode for passage in self.lacking if passage.shortcode})


class LinkError(Exception):
    """A link gave no page to compare."""

    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.fault = Fault(cause, detail)
