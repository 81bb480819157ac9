"""Reading a configuration's files and those that they import, and noticing when any of them changes."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sitehub_core.sources.folder.config.constants import Constants, Module
from sitehub_core.sources.folder.config.script import Expression, Object, Script, Value, read_script
from sitehub_core.sources.folder.files import is_oversized, is_settled, read_bounded
from sitehub_core.text.decoding import UNENCODABLE, decode

SCRIPT_SUFFIXES = (".ts", ".js", ".mts", ".mjs", ".cts", ".cjs")
_SUFFIXES = (*SCRIPT_SUFFIXES, ".json", ".yml", ".yaml", ".toml")
# The generators and the themes load these by name.
_THEME_STEMS = ("plume.config", "theme", "themeConfig")
_ENTRY_STEMS = ("config", "vuepress.config", *_THEME_STEMS)
_LEGACY_ENCODINGS = ("gb18030", "big5", "cp1252")
_MOST_FILES = 300
_SITE_WRAPPER = re.compile(r".*[cC]onfig\w*|with[A-Z]\w*|default|exports")
_SITE_KEYS = frozenset(
    {"theme", "themeConfig", "plugins", "head", "lang", "locales", "markdown", "bundler", "dest"}
    | {"srcDir", "cleanUrls", "rewrites", "permalinkPattern"}
)
_OWN_MODULE = re.compile(r"\.|[@~#]/|#|/")

_Stamp = tuple[int, int, int] | None


@dataclass(frozen=True, slots=True)
class ConfigFile:
    """One file of a configuration."""

    path: Path
    script: Script
    found_modules: Mapping[str, Path]
    """Those of its imports that were read too, each with its file."""
    other_readings: tuple[Script, ...]
    """For a file that is not surely UTF-8, whose few other characters may not tell its encoding."""

    def readings(self) -> list[Module]:
        return [Module(script, self.found_modules) for script in (self.script, *self.other_readings)]

    def is_written_out(self, value: Value) -> bool:
        """Whether the objects behind a value are in the files that were read."""
        if not isinstance(value, Expression):
            return True
        if value.shows_objects or value.name in self.script.written_out | self.script.functions:
            return True
        return self._module_of(value) in self.found_modules

    def is_lost(self, value: Value) -> bool:
        """Whether a value comes from a file of the site's own that could not be found."""
        if not isinstance(value, Expression):
            return False
        module = self._module_of(value)
        return bool(_OWN_MODULE.match(module)) and module not in self.found_modules

    def _module_of(self, value: Expression) -> str:
        return value.module or self.script.imported.get(value.name, "")


class Watch:
    """The files and folders that something was read from. Checking them costs a `stat` each."""

    def __init__(self) -> None:
        self._stamps: dict[Path, _Stamp] = {}
        self._is_settled = True

    def add(self, path: Path) -> None:
        """Call it before reading the path."""
        status = _status(path)
        self._stamps.setdefault(path, _stamp(status))
        if status and not is_settled(status):
            self._is_settled = False

    def is_unchanged(self) -> bool:
        return self._is_settled and all(_stamp(_status(path)) == was for path, was in self._stamps.items())


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None


def _stamp(status: os.stat_result | None) -> _Stamp:
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if status else None


class ConfigFiles:
    """A configuration: a file, or the entry files of a folder such as `.vuepress`, with all that they import."""

    def __init__(self, location: Path) -> None:
        self.location = location
        self.files: list[ConfigFile] = []
        self.unreadable: list[str] = []
        """The names of the files that could not be read or parsed."""
        self.is_being_saved = False
        """Whether a file has just been emptied, as an editor does before it writes."""
        self.watch = Watch()
        waiting = self._entries()
        for path in waiting:
            if len(self.files) >= _MOST_FILES:
                self.unreadable.append(path.name)
                break
            waiting += [imported for imported in self._read(path) if imported not in waiting]
        Constants({file.path: file.readings() for file in self.files}).fill_in()

    def objects(self) -> Iterator[Object]:
        for file in self.files:
            yield from file.script.objects

    def values(self, name: str) -> list[Value]:
        """Every value that is given to a key of this name, at any depth."""
        values = [each.members[name] for each in self.objects() if name in each.members]
        return [*values, Expression()] if self.changes(name) else values

    def site_values(self, name: str) -> list[Value]:
        """Every value that is given to a top-level setting, and not to a plugin's or a sidebar's namesake."""
        return [each.members[name] for each in self.objects() if name in each.members and _is_top_level(each)]

    def site_text(self, name: str) -> str:
        """The first plain string that is given to a top-level setting."""
        return next((value for value in self.site_values(name) if isinstance(value, str)), "")

    def changes(self, name: str) -> bool:
        """Whether a statement changes a setting after its object is made."""
        return any(name in file.script.changed for file in self.files)

    def _entries(self) -> list[Path]:
        self.watch.add(self.location)
        if not os.path.isdir(self.location):
            return [self.location]
        files = self._listing(self.location)
        entries = [file for stem in _ENTRY_STEMS for file in files if file.stem == stem]
        return entries + self._listing(self.location / "config")

    def _listing(self, folder: Path) -> list[Path]:
        self.watch.add(folder)
        try:
            return sorted(path for path in folder.iterdir() if path.suffix in _SUFFIXES)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError:
            self.unreadable.append(folder.name)
            return []

    def _read(self, path: Path) -> list[Path]:
        """Read one file, and return those that it imports."""
        self.watch.add(path)
        try:
            data = self._bytes(path)
            script = read_script(decode(data), path.suffix)
        except (OSError, ValueError):
            self.unreadable.append(path.name)
            return []
        located = {module: self._locate(module, path) for module in script.modules}
        found = {module: file for module, file in located.items() if file}
        self.files.append(ConfigFile(path, script, found, _other_readings(data, path.suffix)))
        return list(found.values())

    def _bytes(self, path: Path) -> bytes:
        if not path.is_file():
            raise ValueError("it is not a regular file")
        data = read_bounded(path)
        if is_oversized(data):
            raise ValueError("it is too large")
        if not data and not is_settled(path.stat()):
            self.is_being_saved = True
        if not data and path.stem in _THEME_STEMS:
            raise ValueError("a theme's file is empty only if saving it failed")
        return data

    def _locate(self, module: str, importer: Path) -> Path | None:
        """The file behind a relative import. TypeScript writes `./theme.js` for `theme.ts`."""
        if not module.startswith(".") or UNENCODABLE.search(module):
            return None
        target = Path(os.path.normpath(importer.parent / module))
        stem = target.with_suffix("") if target.suffix in SCRIPT_SUFFIXES else target
        candidates = [target] if target.suffix in _SUFFIXES else []
        candidates += [Path(f"{stem}{suffix}") for suffix in _SUFFIXES]
        candidates += [target / f"index{suffix}" for suffix in _SUFFIXES]
        self.watch.add(target.parent)
        self.watch.add(target)
        return next(filter(os.path.isfile, candidates), None)


def _other_readings(data: bytes, suffix: str) -> tuple[Script, ...]:
    with suppress(UnicodeError):
        # A character of GBK may pass for one of UTF-8 that takes two bytes, but hardly for a longer one.
        if data.isascii() or max(data.decode()) > "\u07ff":
            return ()
    scripts = []
    for encoding in _LEGACY_ENCODINGS:
        with suppress(ValueError):
            scripts.append(read_script(data.decode(encoding), suffix))
    return tuple(scripts)


def _is_top_level(found: Object) -> bool:
    """Whether an object may be the site's configuration itself."""
    if found.parents:
        return False
    return bool(_SITE_WRAPPER.fullmatch(found.callee) or _SITE_KEYS & found.members.keys())
