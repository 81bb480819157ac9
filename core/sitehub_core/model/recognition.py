"""How a kind of site tells `add` that it can read a folder, a file, an address or a database."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True, slots=True)
class Origin:
    """What `add` was given. One of `path`, `address` and `dsn` is set, and paths are absolute."""

    path: Path | None = None
    address: str = field(default="", repr=False)
    dsn: str = field(default="", repr=False)
    base_url: str = ""
    seen: list[str] = field(default_factory=list)
    """What the kinds that cannot read it saw there. It is shown if none can."""
    covering_ids: list[str] = field(default_factory=list)
    """Items that between them have every value of the chosen match's flags. `add` opens their pages first."""


class Owner(Protocol):
    """The person who is adding a site, and who may not be there to answer."""

    def choose(self, question: str, options: Sequence[str], *, several: bool = False) -> list[int]:
        """The places of the chosen options. With nobody to answer, it raises and nothing is added."""

    def ask(self, question: str) -> str:
        """For what a site can do without. With nobody to answer, it is empty."""

    def warn(self, warning: str) -> None: ...


class Fit(IntEnum):
    """How sure a kind is. The best match is taken, and the owner chooses between equals."""

    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True, slots=True)
class Recognition:
    """One way in which a kind could read an origin."""

    fit: Fit
    description: str
    """Such as "a VitePress site"."""
    settings: dict[str, Any] | Callable[[Owner], Awaitable[dict[str, Any]]]
    """The site's table, or a function that makes it once this match is chosen. Files are `Path`s."""
    code: str = ""
    """The site's code, if the kind's name is not the best one."""
