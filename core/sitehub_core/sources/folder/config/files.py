"""Reading the files of a site generator's configuration, and the files that they import."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sitehub_core.sources.folder.config.constants import ConfigModule, inline_constants
from sitehub_core.sources.folder.config.script import ConfigObject, Expression, Script, Value, read_script
from sitehub_core.sources.folder.config.watch import FileWatch
from sitehub_core.sources.folder.files import is_oversized, is_settled, join_normalised, read_bounded
from sitehub_core.text.decoding import UNENCODABLE, decode

SCRIPT_SUFFIXES = (".ts", ".js", ".mts", ".mjs", ".cts", ".cjs")
_SUFFIXES = (*SCRIPT_SUFFIXES, ".json", ".yml", ".yaml", ".toml")
# The generators and the themes load files with these names, though nothing imports them.
_THEME_STEMS = ("plume.config", "theme", "themeConfig")
_ENTRY_STEMS = ("config", "vuepress.config", *_THEME_STEMS)
_LEGACY_ENCODINGS = ("gb18030", "big5", "cp1252")
_LAST_TWO_BYTE_UTF8_CHARACTER = "\u07ff"
_MAX_FILES = 300
# A word that takes a site's whole configuration: `defineConfig(…)`, `withMermaid(…)`, `export default …`.
_SITE_RECEIVER = re.compile(r".*[cC]onfig\w*|with[A-Z]\w*|default|exports")
# Keys that show an object to be a site's whole configuration.
_SITE_KEYS = frozenset(
    {"theme", "themeConfig", "plugins", "head", "lang", "locales", "markdown", "bundler", "dest"}
    | {"srcDir", "cleanUrls", "rewrites", "permalinkPattern"}
)
# The start of an import of the site's own file, and not of a package: `./a`, `@/a`, `~/a`, `#a`, `/a`.
_LOCAL_MODULE = re.compile(r"\.|[@~#]/|#|/")


@dataclass(frozen=True, slots=True)
class ConfigFile:
    """One parsed file of a site generator's configuration."""

    path: Path
    script: Script
    imported_files: Mapping[str, Path]
    """The path of the file that each relative import resolves to. Imports of missing files are left out."""
    legacy_scripts: tuple[Script, ...]
    """The file as parsed in each legacy encoding that fits it. Empty if the file is certainly UTF-8.

    All are kept, because a file with only a few non-ASCII characters gives too little to detect its encoding.
    """

    @property
    def all_scripts(self) -> tuple[Script, ...]:
        """The file as parsed in each encoding that it may be in, the likeliest first."""
        return (self.script, *self.legacy_scripts)

    def modules(self) -> list[ConfigModule]:
        """Return a `ConfigModule` for each encoding that the file may be in."""
        return [ConfigModule(self.path, script, self.imported_files) for script in self.all_scripts]

    def has_definition_of(self, value: Value) -> bool:
        """Return whether a value is defined in this file, or in a file that it imports and that was found."""
        if not isinstance(value, Expression) or value.has_object_literals:
            return True
        if value.name in self.script.object_variables or value.name in self.script.functions:
            return True
        return self._module_of(value) in self.imported_files

    def is_from_missing_file(self, value: Value) -> bool:
        """Return whether a value is imported from one of the site's own files that could not be found."""
        if not isinstance(value, Expression):
            return False
        module = self._module_of(value)
        return bool(_LOCAL_MODULE.match(module)) and module not in self.imported_files

    def _module_of(self, value: Expression) -> str:
        """Return the module that an expression is imported from, or "" if it is not imported."""
        return value.module or self.script.module_by_name.get(value.name, "")


class ConfigFiles:
    """All the files of one site's configuration, which are read and parsed when this object is made.

    `location` is a file such as `mkdocs.yml`, or a folder such as `.vuepress`. Relative imports are followed.
    """

    def __init__(self, location: Path) -> None:
        self.location = location
        self.files: list[ConfigFile] = []
        self.unreadable: list[str] = []
        """The names of the files that could not be read or parsed."""
        self.is_being_saved = False
        """Whether one of the files has just been emptied, as an editor does before it writes."""
        self.watch = FileWatch()
        self._read_all()
        inline_constants({file.path: file.modules() for file in self.files})

    def objects(self) -> Iterator[ConfigObject]:
        """Yield every object in the configuration's files, at any depth."""
        for file in self.files:
            yield from file.script.objects

    def values(self, name: str) -> list[Value]:
        """Return every value that the configuration gives to a key of this name, at any depth.

        If a statement such as `options.NAME = …` changes the key later, the list also gets an `Expression`, which
        stands for an unknown value.
        """
        values = [owner.members[name] for owner in self.objects() if name in owner.members]
        if self.is_changed(name):
            values.append(Expression())
        return values

    def site_values(self, name: str) -> list[Value]:
        """Return every value of a top-level setting, ignoring keys of the same name in a plugin or a sidebar."""
        values = []
        for owner in self.objects():
            if name in owner.members and _may_be_site_object(owner):
                values.append(owner.members[name])
        return values

    def site_text(self, name: str) -> str:
        """Return the first plain string that the configuration gives to a top-level setting, or ""."""
        for value in self.site_values(name):
            if isinstance(value, str):
                return value
        return ""

    def is_changed(self, name: str) -> bool:
        """Return whether a statement such as `options.NAME = …` changes a setting after its object is made."""
        return any(name in file.script.changed_members for file in self.files)

    def _read_all(self) -> None:
        queue = self._entry_files()
        for path in queue:  # The queue grows as imports are found.
            if len(self.files) >= _MAX_FILES:
                self.unreadable.append(path.name)
                return
            file = self._read_file(path)
            if not file:
                self.unreadable.append(path.name)
                continue
            self.files.append(file)
            queue += [imported for imported in file.imported_files.values() if imported not in queue]

    def _entry_files(self) -> list[Path]:
        """Return the configuration files that a generator or a theme loads by name, without an import."""
        self.watch.add(self.location)
        if not os.path.isdir(self.location):
            return [self.location]
        files = self._list_config_files(self.location)
        entries = []
        for stem in _ENTRY_STEMS:
            entries += [file for file in files if file.stem == stem]
        return entries + self._list_config_files(self.location / "config")

    def _list_config_files(self, folder: Path) -> list[Path]:
        self.watch.add(folder)
        try:
            return sorted(path for path in folder.iterdir() if path.suffix in _SUFFIXES)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError:
            self.unreadable.append(folder.name)
            return []

    def _read_file(self, path: Path) -> ConfigFile | None:
        """Parse one configuration file and locate its imports. Return None if it cannot be read or parsed."""
        self.watch.add(path)
        try:
            data = self._read_bytes(path)
            script = read_script(decode(data), path.suffix)
        except (OSError, ValueError):
            return None
        imported_files = {}
        for module in script.modules:
            imported = self._locate_import(module, path)
            if imported:
                imported_files[module] = imported
        return ConfigFile(path, script, imported_files, _read_in_legacy_encodings(data, path.suffix))

    def _read_bytes(self, path: Path) -> bytes:
        """Return a configuration file's bytes, or raise `OSError`.

        Raises `ValueError` if the file is too large, is not a regular file, or is a theme's file and is empty.
        """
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

    def _locate_import(self, module: str, importer: Path) -> Path | None:
        """Return the file that a relative import such as `./theme` loads, or None if there is no such file."""
        if not module.startswith(".") or UNENCODABLE.search(module):
            return None
        target = join_normalised(importer.parent, module)
        self.watch.add(target.parent)
        self.watch.add(target)
        for candidate in _import_candidates(target):
            if os.path.isfile(candidate):
                return candidate
        return None


def _import_candidates(target: Path) -> Iterator[Path]:
    """Yield the files that an imported path may mean, such as `theme.ts` and `theme/index.js` for `theme`."""
    if target.suffix in _SUFFIXES:
        yield target
    stem = target
    if target.suffix in SCRIPT_SUFFIXES:  # TypeScript writes `./theme.js` for `theme.ts`.
        stem = target.with_suffix("")
    for suffix in _SUFFIXES:
        yield Path(f"{stem}{suffix}")
    for suffix in _SUFFIXES:
        yield target / f"index{suffix}"


def _read_in_legacy_encodings(data: bytes, suffix: str) -> tuple[Script, ...]:
    """Parse a configuration file in each legacy encoding that fits it, unless it is certainly UTF-8."""
    if _is_certainly_utf8(data):
        return ()
    scripts = []
    for encoding in _LEGACY_ENCODINGS:
        with suppress(ValueError):
            scripts.append(read_script(data.decode(encoding), suffix))
    return tuple(scripts)


def _is_certainly_utf8(data: bytes) -> bool:
    if data.isascii():
        return True
    try:
        text = data.decode()
    except UnicodeError:
        return False
    # A character of GBK may pass for one of UTF-8 that takes two bytes, but hardly for a longer one.
    return max(text) > _LAST_TWO_BYTE_UTF8_CHARACTER


def _may_be_site_object(candidate: ConfigObject) -> bool:
    """Return whether an object may be the site's top-level configuration, rather than, say, a plugin's options."""
    if candidate.parents:
        return False
    if _SITE_RECEIVER.fullmatch(candidate.receiver):
        return True
    return not _SITE_KEYS.isdisjoint(candidate.members)
