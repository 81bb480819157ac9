"""Replacing the constants in a configuration with their values, as in `const a = {…}; hopeTheme({ encrypt: a })`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sitehub_core.sources.folder.config.bindings import DEFAULT_EXPORT, ImportedName
from sitehub_core.sources.folder.config.script import ConfigObject, Expression, Script, Value

# `locks.py` checks which file a theme's options come from, so it needs these members as they were written.
_KEYS_LEFT_AS_WRITTEN = ("theme", "themeConfig")
_MAX_HOPS = 10
"""How many variables and imports are followed to find one value. Constants can refer to each other in a circle."""


@dataclass
class ConfigModule:
    """A configuration file as it was parsed in one encoding, with the files that it imports."""

    path: Path
    script: Script
    imported_files: Mapping[str, Path]
    """The path of the file that each relative import, such as `./theme`, resolves to."""

    @cached_property
    def mutable_variables(self) -> set[str]:
        """The variables whose value the script may mutate, so that they cannot be treated as constants.

        Only one use of a variable is known to be safe: as the value of an object's member, as in `{ encrypt: a }`.
        """
        uses_as_member: Counter[str] = Counter()
        for owner in self.script.objects:
            for key, value in owner.members.items():
                if key in self.script.changed_members:
                    continue
                if isinstance(value, Expression) and value.is_bare:
                    uses_as_member[value.name] += 1
        return set(self.script.bindings.uses - uses_as_member)


def inline_constants(modules_by_path: Mapping[Path, list[ConfigModule]]) -> None:
    """Inline the constants in all files of a configuration: given `const a = 1`, `{ b: a }` becomes `{ b: 1 }`.

    `modules_by_path` has one `ConfigModule` for each encoding in which a file was parsed.
    """
    resolver = _ConstantResolver(modules_by_path)
    replacements = []
    for modules in modules_by_path.values():
        for module in modules:
            for owner in module.script.objects:
                replacements.append((owner, resolver.resolve_members(owner, module)))

    # Nothing is replaced until all is resolved, because resolving reads the members as they were written.
    for owner, members in replacements:
        owner.members.update(members)


class _ConstantResolver:
    """Finds the values of a configuration's constants, following imports from file to file."""

    def __init__(self, modules_by_path: Mapping[Path, list[ConfigModule]]) -> None:
        self._modules_by_path = modules_by_path
        # The exports that an importing file may change, each as its file and its name.
        self._mutable_exports: set[tuple[Path | None, str]] = set()
        for modules in modules_by_path.values():
            self._record_mutable_imports(modules[0])

    def resolve_members(self, owner: ConfigObject, module: ConfigModule) -> dict[str, Value]:
        """Resolve the members of an object that refer to a constant, as in `{ encrypt: a }`.

        Return the constants' values by the members' keys, leaving out any value that cannot be known.
        """
        resolved: dict[str, Value] = {}
        for key, written in owner.members.items():
            if not isinstance(written, Expression) or key in _KEYS_LEFT_AS_WRITTEN:
                continue
            value = self._resolve(written, module, hops=0)
            if not isinstance(value, Expression):
                resolved[key] = value
        return resolved

    def _record_mutable_imports(self, importer: ConfigModule) -> None:
        script = importer.script
        for name in importer.mutable_variables & script.module_by_name.keys():
            whole_module = ImportedName(script.module_by_name[name], DEFAULT_EXPORT)
            origin = script.bindings.imported.get(name, whole_module)
            self._mutable_exports.add((importer.imported_files.get(origin.module), origin.export))

    def _resolve(self, value: Value, module: ConfigModule, hops: int) -> Value:
        """Follow a variable or a `require(…)` to its value. Return an `Expression` if the value cannot be known."""
        if not isinstance(value, Expression):
            return value
        if not value.is_bare or hops > _MAX_HOPS:
            return value
        if value.module:
            return self._resolve_import(ImportedName(value.module, DEFAULT_EXPORT), module, hops)

        name = value.name
        if name in module.mutable_variables or self._may_importer_change(module.path, name):
            return Expression()
        if name in module.script.bindings.imported:
            return self._resolve_import(module.script.bindings.imported[name], module, hops)
        initial_value = module.script.constants.get(name, Expression())
        return self._resolve(initial_value, module, hops + 1)

    def _resolve_import(self, origin: ImportedName, importer: ConfigModule, hops: int) -> Value:
        path = importer.imported_files.get(origin.module)
        if path is None or path not in self._modules_by_path:
            return Expression()
        modules = self._modules_by_path[path]
        if len(modules) > 1:  # The file's encoding is in doubt, and so is its text.
            return Expression()
        return self._resolve_export(modules[0], origin.export, hops)

    def _resolve_export(self, module: ConfigModule, name: str, hops: int) -> Value:
        """Return the value that a module exports under a name: a variable, or a member of its default export."""
        if name == DEFAULT_EXPORT or name in module.script.constants:
            return self._resolve(Expression(name, is_bare=True), module, hops + 1)
        exports = self._resolve_export(module, DEFAULT_EXPORT, hops + 1)
        if not isinstance(exports, ConfigObject) or exports.unread:
            return Expression()
        if self._may_importer_change(module.path, name):
            return Expression()
        return self._resolve(exports.members.get(name, Expression()), module, hops + 1)

    def _may_importer_change(self, path: Path, name: str) -> bool:
        """Return whether any file that imports the file at `path` may change its export `name`."""
        return (path, name) in self._mutable_exports or (path, DEFAULT_EXPORT) in self._mutable_exports
