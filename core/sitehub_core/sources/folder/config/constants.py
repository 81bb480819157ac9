"""Putting the values of a configuration's constants where they are used."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sitehub_core.sources.folder.config.bindings import DEFAULT
from sitehub_core.sources.folder.config.script import Expression, Object, Script, Value

# Where a theme's options come from is judged by itself, file by file.
_KEPT_AS_WRITTEN = ("theme", "themeConfig")
_MOST_STEPS = 10


@dataclass
class Module:
    """One reading of a file."""

    script: Script
    located: Mapping[str, Path]
    """The file behind each of its relative imports."""

    @cached_property
    def changeable(self) -> set[str]:
        """The variables that may be changed, because they are used as more than a member's value."""
        as_values = Counter(
            value.name
            for found in self.script.objects
            for key, value in found.members.items()
            if isinstance(value, Expression) and value.is_bare and key not in self.script.changed
        )
        return set(self.script.bindings.uses - as_values)


class Constants:
    """The constants of a configuration's files."""

    def __init__(self, readings: Mapping[Path, list[Module]]) -> None:
        self._readings = readings
        self._changeable_exports: set[tuple[Path | None, str]] = set()
        for module, *_ in readings.values():
            script = module.script
            for name in module.changeable & script.imported.keys():
                source, export = script.bindings.imported.get(name, (script.imported[name], DEFAULT))
                self._changeable_exports.add((module.located.get(source), export))

    def fill_in(self) -> None:
        """Replace each member that names a constant with the constant's value."""
        replacements = [
            (found, key, self._resolved(value, path, module))
            for path, modules in self._readings.items()
            for module in modules
            for found in module.script.objects
            for key, value in found.members.items()
            if isinstance(value, Expression) and key not in _KEPT_AS_WRITTEN
        ]
        for found, key, value in replacements:
            if not isinstance(value, Expression):
                found.members[key] = value

    def _resolved(self, value: Value, path: Path, module: Module, steps: int = 0) -> Value:
        if not isinstance(value, Expression) or not value.is_bare or steps > _MOST_STEPS:
            return value
        if value.module:
            return self._exported(module.located.get(value.module), DEFAULT, steps)
        if value.name in module.changeable or self._is_changed_elsewhere(path, value.name):
            return Expression()
        if value.name in module.script.bindings.imported:
            source, export = module.script.bindings.imported[value.name]
            return self._exported(module.located.get(source), export, steps)
        return self._resolved(module.script.constants.get(value.name, Expression()), path, module, steps + 1)

    def _exported(self, path: Path | None, name: str, steps: int) -> Value:
        readings = self._readings.get(path, []) if path else []
        if not path or len(readings) != 1:  # Its encoding is in doubt, and so is its text.
            return Expression()
        [module] = readings
        if name == DEFAULT or name in module.script.constants:
            return self._resolved(Expression(name, is_bare=True), path, module, steps + 1)
        exports = self._exported(path, DEFAULT, steps + 1)
        if not isinstance(exports, Object) or exports.unread or self._is_changed_elsewhere(path, name):
            return Expression()
        return self._resolved(exports.members.get(name, Expression()), path, module, steps + 1)

    def _is_changed_elsewhere(self, path: Path, name: str) -> bool:
        return not self._changeable_exports.isdisjoint({(path, name), (path, DEFAULT)})
