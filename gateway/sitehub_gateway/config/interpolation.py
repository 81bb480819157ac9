"""Filling in the `${VARIABLE}` references in the values of `hub.toml` from the environment.

`${NAME}` is the variable's value, `${NAME:-text}` has a default, and `$${NAME}` is the literal text `${NAME}`.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sitehub_gateway.config.overrides import KeyPath

_REFERENCE = re.compile(
    r"""
    \$ (?P<escape>\$?)
    \{ (?P<name>[A-Za-z_]\w*) (?: :- (?P<default>[^}]*) )? \}
    """,
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Unset:
    """The placeholder for a setting that refers to a missing environment variable.

    The missing variable is an error only if the setting is used.
    """

    variable: str


def expand_variables(value: Any) -> Any:
    """Return a copy of a TOML value with every `${VARIABLE}` filled in, at any depth.

    A string that needs a missing variable becomes an `Unset`.
    """
    if isinstance(value, dict):
        return {key: expand_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return [expand_variables(item) for item in value]
    if not isinstance(value, str):
        return value
    for reference in _REFERENCE.finditer(value):
        needs_variable = not reference["escape"] and reference["default"] is None
        if needs_variable and reference["name"] not in os.environ:
            return Unset(reference["name"])
    return _REFERENCE.sub(_replacement_text, value)


def _replacement_text(reference: re.Match[str]) -> str:
    """Return the text that a `${…}` reference stands for. If the variable is empty, the default is used, if any."""
    if reference["escape"]:
        return reference.group().removeprefix("$")
    default = reference["default"] or ""
    return os.environ.get(reference["name"]) or default


def variables_in(value: Any) -> list[str]:
    """Return the names of the variables that a string refers to as `${NAME}`. Other values refer to none."""
    if not isinstance(value, str):
        return []
    return [reference["name"] for reference in _REFERENCE.finditer(value) if not reference["escape"]]


def has_unset(value: Any) -> bool:
    """Return whether a value, or anything nested in it, refers to a missing environment variable."""
    return any(isinstance(leaf, Unset) for _, leaf in leaves(value))


def leaves(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yield every scalar in nested tables and lists, with the keys that lead to it.

    For example, `{"a": [5]}` yields `(("a", "0"), 5)`.
    """
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, (*path, str(key)))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, (*path, str(index)))
    else:
        yield path, value
