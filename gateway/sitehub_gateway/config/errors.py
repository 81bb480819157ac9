"""Saying in one line which setting is wrong and how to mend it, without ever showing its value."""

import difflib
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import SettingsError

from sitehub_core.model.errors import ConfigError
from sitehub_core.model.kinds import installed_kinds
from sitehub_gateway.config.file import Unset, leaves
from sitehub_gateway.config.model import HubSettings, RemoteSettings

_LIST = "must be a list, written [a, b]"
_TABLE = "must be a table of keys and values"
_PLAINLY = {
    "missing": "is required; add it",
    "tuple_type": _LIST,
    "list_type": _LIST,
    "dict_type": _TABLE,
    "model_type": _TABLE,
    "string_type": "must be text, in quotes",
    "path_type": "must be a path, in quotes",
    "float_parsing": "must be a number, with no unit",
    "int_parsing": "must be a whole number, with no unit",
    "bool_parsing": "must be true or false",
}


def refuse_unset(value: Any, where: str) -> None:
    for path, leaf in leaves(value, (where,)):
        if isinstance(leaf, Unset):
            raise ConfigError(
                f"{'.'.join(path)}: the environment variable {leaf.variable} is not set; "
                "set it, or write the value"
            )


def refuse_unknown(table: Mapping[str, Any]) -> None:
    """Checked ahead of pydantic-settings, which would obey a key such as `_env_file`."""
    for key, value in table.items():
        if key in HubSettings.model_fields:
            continue
        if isinstance(value, Mapping) and (key.lower() in installed_kinds() or "kind" in value):
            raise ConfigError(f"{key}: unknown setting; a site's table is written [sites.{key}]")
        raise ConfigError(f"{key}: {_unknown(key, HubSettings)}")


@contextmanager
def naming_the_key(where: str, model: type[BaseModel]) -> Iterator[None]:
    try:
        yield
    except SettingsError as error:
        field = re.search(r'field "(\w+)"', str(error))
        raise ConfigError(f"HUB_{field[1].upper() if field else ''}: must be written as JSON") from None
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and the misspelling is the cause.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        path, problem = _explained(first, model)
        raise ConfigError(f"{'.'.join(filter(None, [where, *path]))}: {problem}") from None


def _explained(error: ErrorDetails, model: type[BaseModel]) -> tuple[list[str], str]:
    path = [str(part) for part in error["loc"]]
    if error["type"] == "extra_forbidden":
        return path, _unknown(path[-1], _model_at(model, path[:-1]))
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, UnicodeEncodeError):
        return path, "has characters that this locale lacks; set PYTHONUTF8=1, or use a UTF-8 locale"
    if isinstance(cause, Exception) and _is_pythons_own(cause):
        return path, "cannot be understood; look for stray or full-width punctuation in it"
    problem = _PLAINLY.get(error["type"]) or re.sub(
        r"^(Input|String|Value) should", "must", error["msg"].removeprefix("Value error, ")
    )
    # pydantic also puts the members of a union in the path, such as `function-after[…]`.
    return [part for part in path if re.fullmatch(r"[\w -]+", part)], problem[:1].lower() + problem[1:]


def _is_pythons_own(error: Exception) -> bool:
    """Such an error quotes the value: `urlsplit` shows an address's password."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return bool(modules) and modules[-1].partition(".")[0] in sys.stdlib_module_names


def _model_at(model: type[BaseModel], path: list[str]) -> type[BaseModel]:
    for key in path:
        if field := model.model_fields.get(key):
            model = next(_models_in(field.annotation), model)
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    for argument in get_args(annotation):
        yield from _models_in(argument)
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _unknown(key: str, model: type[BaseModel]) -> str:
    if model is not HubSettings and key in HubSettings.model_fields:
        return "unknown setting here; move it above the first [table]"
    if model is RemoteSettings and key in ("path", "dsn"):
        return "cannot be set with `url`, which is for a site that runs elsewhere; links come from `base_url`"
    if close := difflib.get_close_matches(key.lower(), model.model_fields, 1):
        return f"unknown setting; did you mean {close[0]}?"
    return f"unknown setting; the known ones are {', '.join(model.model_fields)}"
