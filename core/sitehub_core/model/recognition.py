"""The types with which a kind of site tells the `add` command that it can read a folder, file, URL or database."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol


@dataclass(slots=True)
class Origin:
    """The folder, file, URL or database that the `add` command was given. One of `path`, `address` and `dsn` is set.

    Each kind of site (blog, forum and so on) inspects it, and records what it finds in the other fields.
    """

    path: Path | None = None
    address: str = field(default="", repr=False)
    dsn: str = field(default="", repr=False)
    base_url: str = ""
    seen: list[str] = field(default_factory=list)
    """Reasons why kinds of site cannot read this origin, such as "it holds no Markdown page".

    `add` prints them if no kind can read it.
    """
    covering_ids: list[str] = field(default_factory=list)
    """The ids of a few items that cover every value of the columns which may hide a row, such as `status`.

    `add` opens these items' web pages first, to check that they are public.
    """
    lacks_links: bool = False
    """Whether the SQL query that `add` proposes has no `url` column. If so, the owner has already been warned."""


class Owner(Protocol):
    """The interface for putting questions to the person who runs `add`. In an unattended run, nobody answers."""

    is_unattended: bool
    """Whether `add` runs with `--yes`, so that no question is answered."""

    def choose(self, question: str, options: Sequence[str], *, several: bool = False) -> list[int]:
        """Ask the owner a multiple-choice question, and return the indexes of the chosen options.

        If nobody is there to answer, raise an error, so that the site is not added.
        """

    def ask(self, question: str) -> str:
        """Ask the owner for an optional value. If nobody can answer, return an empty text."""

    def inform(self, news: str) -> None:
        """Tell the owner, in one line, of a choice that was made for them."""

    def warn(self, warning: str) -> None: ...


class Fit(IntEnum):
    """How sure a kind of site is that it can read what `add` was given.

    `add` chooses the kind that is surest, and asks the owner if there is a tie.
    """

    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


@dataclass(frozen=True, slots=True)
class Recognition:
    """One way in which a kind of site could read the folder, file, URL or database that `add` was given."""

    fit: Fit
    description: str
    """What the folder, file, URL or database was recognised as, such as "a VitePress site"."""
    settings: dict[str, Any] | Callable[[Owner], Awaitable[dict[str, Any]]]
    """The settings for the new site, with files and folders given as `Path` objects.

    It may instead be an async function that returns the settings. `add` calls it only if this recognition is chosen.
    """
    code: str = ""
    """The suggested code (short name) for the new site, as in `[sites.CODE]`. If empty, the kind's name is used."""
