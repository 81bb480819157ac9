"""The globs with which generators choose their pages. Unlike .gitignore's, they start at the root."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_UNSUPPORTED = re.compile(r"[{}\\|]|[@!+*?]\(|\[\[:")
_MOST_ALTERNATIVES = 500

_Glob = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class PageFilter:
    """One setting's globs."""

    setting: str
    wanted: tuple[_Glob, ...]
    unwanted: tuple[_Glob, ...]

    @classmethod
    def of(cls, setting: str, patterns: Sequence[str]) -> "PageFilter":
        """A pattern that starts with `!` leaves files out. Raises `ValueError` for syntax that is not followed."""
        wanted = _globs(pattern for pattern in patterns if not pattern.startswith("!"))
        unwanted = _globs(pattern[1:] for pattern in patterns if pattern.startswith("!"))
        return cls(setting, wanted or (("**",),), unwanted)

    def leaves_out(self, path: str) -> bool:
        names = _folded(path).split("/")
        if any(_matches((*glob, "**"), names) for glob in self.unwanted):
            return True
        return not any(_matches(glob, names) for glob in self.wanted)


@dataclass(frozen=True, slots=True)
class RegexFilter:
    """One setting's regexes, each of which leaves out the paths whose start it matches."""

    setting: str
    unwanted: tuple[str, ...]
    spared: tuple[str, ...] = ()
    """Paths that stay in all the same."""

    def leaves_out(self, path: str) -> bool:
        path = unicodedata.normalize("NFC", path)
        return path not in self.spared and any(re.match(regex, path, re.I) for regex in self.unwanted)


def is_followed(pattern: str) -> bool:
    """Whether `PageFilter` knows a glob's syntax."""
    try:
        _globs([pattern.removeprefix("!")])
    except ValueError:
        return False
    return True


def _globs(patterns: Iterable[str]) -> tuple[_Glob, ...]:
    globs = []
    for pattern in patterns:
        for alternative in _alternatives(pattern):
            if _UNSUPPORTED.search(alternative):
                raise ValueError("the glob's syntax is not supported")
            # `**.md` reaches into every folder.
            spelled_out = re.sub(r"(?<![^/])\*\*(?=[^/])", "**/*", _folded(alternative))
            names = spelled_out.replace("[^", "[!").split("/")
            globs.append(tuple(name for name in names if name not in ("", ".")))
    return tuple(filter(None, globs))


def _alternatives(pattern: str) -> list[str]:
    """`{a,b}/*` as `a/*` and `b/*`."""
    braces = _BRACES.search(pattern)
    if not braces:
        return [pattern]
    if pattern.count("{") > 20:
        raise ValueError("the glob has too many alternatives")
    found: list[str] = []
    for choice in braces[1].split(","):
        found += _alternatives(pattern[: braces.start()] + choice + pattern[braces.end() :])
        if len(found) > _MOST_ALTERNATIVES:
            raise ValueError("the glob has too many alternatives")
    return found


def _matches(glob: _Glob, names: list[str]) -> bool:
    matched = {0}  # How many of the names the parts so far can stand for.
    for part in glob:
        if part == "**":
            matched = set(range(min(matched), len(names) + 1))
        else:
            matched = {count + 1 for count in matched if count < len(names) and _fits(names[count], part)}
        if not matched:
            return False
    return len(names) in matched


def _fits(name: str, part: str) -> bool:
    return name == part or fnmatchcase(name, part)


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()
