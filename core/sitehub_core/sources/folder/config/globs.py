"""The globs and regexes with which site generators choose the files that become pages.

Unlike a pattern in .gitignore, each is matched from the root of the site.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from sitehub_core.sources.folder.files import fold_path

# The innermost braces that hold a choice, such as `{a,b}`.
_BRACES = re.compile(r"\{(?P<choices>[^{}]*,[^{}]*)\}")
# Braces that hold no choice, an escape, an extglob such as `@(a|b)`, or a class such as `[[:digit:]]`.
_UNSUPPORTED_SYNTAX = re.compile(r"[{}\\|]|[@!+*?]\(|\[\[:")
# The `**` of `**.md`, which reaches into every folder as `**/*.md` does.
_GLOBSTAR_PREFIX = re.compile(r"(?<![^/])\*\*(?=[^/])")
_MAX_BRACES = 20
_MAX_EXPANSIONS = 500

_Glob = tuple[str, ...]
"""A glob split at its slashes, such as `("docs", "**", "*.md")`."""


@dataclass(frozen=True, slots=True)
class PageFilter:
    """The globs of one setting that chooses a site's pages, such as VuePress's `pagePatterns`."""

    setting: str
    wanted: tuple[_Glob, ...]
    unwanted: tuple[_Glob, ...]

    @classmethod
    def from_patterns(cls, setting: str, patterns: Sequence[str]) -> "PageFilter":
        """Build a filter from globs, of which those that start with `!` exclude files.

        Raises `ValueError` if a glob's syntax is not supported.
        """
        wanted = _parse_globs(pattern for pattern in patterns if not pattern.startswith("!"))
        unwanted = _parse_globs(pattern[1:] for pattern in patterns if pattern.startswith("!"))
        if not wanted:
            wanted = _parse_globs(["**"])
        return cls(setting, wanted, unwanted)

    def excludes(self, path: str) -> bool:
        """Return whether the globs keep a file from becoming a page.

        They do if an `unwanted` glob matches the file or a folder above it, or if no `wanted` glob matches the file.
        """
        names = fold_path(path).split("/")
        if any(_matches((*glob, "**"), names) for glob in self.unwanted):
            return True
        return not any(_matches(glob, names) for glob in self.wanted)


@dataclass(frozen=True, slots=True)
class RegexFilter:
    """The regexes of one setting that keeps files from becoming pages, such as Jekyll's `exclude`."""

    setting: str
    unwanted: tuple[str, ...]
    spared: tuple[str, ...] = ()
    """The paths that stay pages even if a regex matches them."""

    def excludes(self, path: str) -> bool:
        """Return whether one of the regexes matches the start of a file's path, and the path is not in `spared`."""
        path = unicodedata.normalize("NFC", path)
        if path in self.spared:
            return False
        return any(re.match(regex, path, re.I) for regex in self.unwanted)


def is_supported_glob(pattern: str) -> bool:
    """Return whether `PageFilter` understands the syntax of a glob."""
    try:
        _parse_globs([pattern.removeprefix("!")])
    except ValueError:
        return False
    return True


def _parse_globs(patterns: Iterable[str]) -> tuple[_Glob, ...]:
    """Expand the braces in each glob, and split the results at their slashes. Raises `ValueError`."""
    globs = []
    for pattern in patterns:
        for expansion in _expand_braces(pattern):
            glob = _split_glob(expansion)
            if glob:
                globs.append(glob)
    return tuple(globs)


def _split_glob(pattern: str) -> _Glob:
    """Split a glob that has no braces into one `fnmatch` pattern for each folder or file name."""
    if _UNSUPPORTED_SYNTAX.search(pattern):
        raise ValueError("the glob's syntax is not supported")
    pattern = _GLOBSTAR_PREFIX.sub("**/*", fold_path(pattern))
    pattern = pattern.replace("[^", "[!")
    return tuple(part for part in pattern.split("/") if part not in ("", "."))


def _expand_braces(pattern: str) -> list[str]:
    """Expand a glob such as `{a,b}/*` into `a/*` and `b/*`. Raises `ValueError` if there are too many results."""
    braces = _BRACES.search(pattern)
    if not braces:
        return [pattern]
    if pattern.count("{") > _MAX_BRACES:
        raise ValueError("the glob has too many alternatives")
    before = pattern[: braces.start()]
    after = pattern[braces.end() :]
    expansions: list[str] = []
    for choice in braces["choices"].split(","):
        expansions += _expand_braces(before + choice + after)
        if len(expansions) > _MAX_EXPANSIONS:
            raise ValueError("the glob has too many alternatives")
    return expansions


def _matches(glob: _Glob, names: list[str]) -> bool:
    """Return whether a glob matches a whole path, which is given as its folder and file names."""
    # The indexes in `names` at which the glob's next part may have to match. `**` makes several possible.
    positions = {0}
    for part in glob:
        if part == "**":
            positions = set(range(min(positions), len(names) + 1))
        else:
            positions = {position + 1 for position in positions if _matches_name(part, names, position)}
        if not positions:
            return False
    return len(names) in positions


def _matches_name(part: str, names: list[str], position: int) -> bool:
    """Return whether `names[position]` exists and matches one part of a glob."""
    if position >= len(names):
        return False
    name = names[position]
    return name == part or fnmatchcase(name, part)
