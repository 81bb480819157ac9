"""How a kind of site tells `add` that it can read a folder, a file, an address or a database."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol


@dataclass(slots=True)
class Origin:
    """What `add` was given, and what the kinds learnt about it. One of `path`, `address` and `dsn` is set."""

    path: Path | None = None
    address: str = field(default="", repr=False)
    dsn: str = field(default="", repr=False)
    base_url: str = ""
    seen: list[str] = field(default_factory=list)
    """What each kind that cannot read this origin found there. `add` prints these notes if no kind can read it."""
    covering_ids: list[str] = field(default_factory=list)
    """The ids of a few items that together have every value of the flag columns. `add` checks their pages first."""
    lacks_links: bool = False
    """Whether the proposed query selects no `url`. The owner has then been warned already."""


class Owner(Protocol):
    """The person who is adding a site, and who may not be there to answer."""

    def choose(self, question: str, options: Sequence[str], *, several: bool = False) -> list[int]:
        """Ask the owner to choose, and return the chosen indexes. If nobody can answer, raise, so nothing is added."""

    def ask(self, question: str) -> str:
        """Ask the owner for an optional value. If nobody can answer, return an empty text."""

    def warn(self, warning: str) -> None: ...


class Fit(IntEnum):
    """How sure a kind is that it can read an origin. `add` takes the best fit, and asks the owner if there is a tie."""

    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True, slots=True)
class Recognition:
    """One way in which a kind could read an origin."""

    fit: Fit
    description: str
    """What the origin was recognised as, such as "a VitePress site"."""
    settings: dict[str, Any] | Callable[[Owner], Awaitable[dict[str, Any]]]
    """The site's settings, or a function that makes them once this recognition is chosen. Files are `Path`s."""
    code: str = ""
    """The site's code, if the kind's name is not the best one."""
