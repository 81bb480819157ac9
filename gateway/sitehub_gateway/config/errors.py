"""One-line error messages that say which setting is wrong and how to mend it, and never show the setting's value."""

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
from sitehub_gateway.config.interpolation import Unset, leaves
from sitehub_gateway.config.model import HubSettings, RemoteSettings

_MUST_BE_LIST = "must be a list, written [a, b]"
_MUST_BE_TABLE = "must be a table of keys and values"
_MESSAGE_BY_ERROR_TYPE = {
    "missing": "is required; add it",
    "tuple_type": _MUST_BE_LIST,
    "list_type": _MUST_BE_LIST,
    "dict_type": _MUST_BE_TABLE,
    "model_type": _MUST_BE_TABLE,
    "string_type": "must be text, in quotes",
    "path_type": "must be a path, in quotes",
    "float_parsing": "must be a number, with no unit",
    "int_parsing": "must be a whole number, with no unit",
    "bool_parsing": "must be true or false",
}
"""Plain wordings for pydantic's error types, whose own messages speak of Python's types."""

# The start of pydantic's other messages, as in "Input should be greater than 0".
_PYDANTIC_OPENING = re.compile(r"^(Input|String|Value) should")
# A key or a list index. pydantic also puts the members of a union in an error's path, such as `function-after[…]`.
_PLAIN_KEY = re.compile(r"[\w -]+")


def refuse_unset(value: Any, setting: str) -> None:
    """Raise `ConfigError` if a setting's value, or anything nested in it, refers to a missing environment variable."""
    for path, leaf in leaves(value, (setting,)):
        if isinstance(leaf, Unset):
            key = ".".join(path)
            raise ConfigError(
                f"{key}: the environment variable {leaf.variable} is not set; set it, or write the value"
            )


def refuse_unknown_keys(table: Mapping[str, Any]) -> None:
    """Raise `ConfigError` if the top level of the config file has a key that is not a setting.

    Call this before pydantic-settings sees the table. That library would take a key such as `_env_file` as one of its
    own options.
    """
    for key, value in table.items():
        if key in HubSettings.model_fields:
            continue
        if _looks_like_site_table(key, value):
            raise ConfigError(f"{key}: unknown setting; a site's table is written [sites.{key}]")
        raise ConfigError(f"{key}: {_describe_unknown_key(key, HubSettings)}")


def _looks_like_site_table(key: str, value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    return key.lower() in installed_kinds() or "kind" in value


@contextmanager
def translate_validation_errors(table_name: str, model: type[BaseModel]) -> Iterator[None]:
    """Turn pydantic's errors in the `with` block into a `ConfigError` such as `sites.blog.dsn: is required; add it`.

    `table_name` is the dotted name of the table that `model` validates, or empty for the top level.
    """
    try:
        yield
    except SettingsError as error:
        field = re.search(r'field "(?P<name>\w+)"', str(error))
        field_name = field["name"] if field else ""
        raise ConfigError(f"HUB_{field_name.upper()}: must be written as JSON") from None
    except ValidationError as error:
        raise ConfigError(_describe_error(_main_error(error), table_name, model)) from None


def _main_error(error: ValidationError) -> ErrorDetails:
    """Choose which of pydantic's errors to report: an unknown key if there is one, and otherwise the first error."""
    all_details = error.errors()
    for details in all_details:
        # A misspelt key also leaves the right one missing, and the misspelling is the cause.
        if details["type"] == "extra_forbidden":
            return details
    return all_details[0]


def _describe_error(details: ErrorDetails, table_name: str, model: type[BaseModel]) -> str:
    """Return one of pydantic's errors as `dotted.key: problem`."""
    path = [str(part) for part in details["loc"]]
    cause = details.get("ctx", {}).get("error")
    if details["type"] == "extra_forbidden":
        *parent_path, key = path
        problem = _describe_unknown_key(key, _nested_model(model, parent_path))
    elif isinstance(cause, UnicodeEncodeError):
        problem = "has characters that this locale lacks; set PYTHONUTF8=1, or use a UTF-8 locale"
    elif isinstance(cause, Exception) and _is_from_standard_library(cause):
        # The message of such an error quotes the value: `urlsplit` shows an address's password.
        problem = "cannot be understood; look for stray or full-width punctuation in it"
    else:
        problem = _reword_message(details)
        path = [part for part in path if _PLAIN_KEY.fullmatch(part)]
    dotted_key = ".".join(part for part in [table_name, *path] if part)
    return f"{dotted_key}: {problem}"


def _reword_message(details: ErrorDetails) -> str:
    """Reword pydantic's message to follow a setting's name: "Input should be…" becomes "must be…"."""
    if details["type"] in _MESSAGE_BY_ERROR_TYPE:
        return _MESSAGE_BY_ERROR_TYPE[details["type"]]
    message = details["msg"].removeprefix("Value error, ")
    message = _PYDANTIC_OPENING.sub("must", message)
    return message[:1].lower() + message[1:]


def _is_from_standard_library(error: Exception) -> bool:
    """Return whether an exception was raised inside Python's standard library, and not by one of our validators."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not frames:
        return False
    module_name = frames[-1].f_globals.get("__name__", "")
    package, _, _ = module_name.partition(".")
    return package in sys.stdlib_module_names


def _nested_model(model: type[BaseModel], path: list[str]) -> type[BaseModel]:
    """Return the model of the table that a path of keys leads to: `["auth", "keys", "0"]` leads to `ApiKey`."""
    for key in path:
        field = model.model_fields.get(key)
        if field:
            model = next(_models_in(field.annotation), model)
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """Yield the pydantic models in a type annotation, such as `ApiKey` in `tuple[ApiKey, ...]`."""
    arguments = get_args(annotation)
    if arguments:
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _describe_unknown_key(key: str, model: type[BaseModel]) -> str:
    """Return the message for a key that a table does not have, with a guess at what was meant."""
    belongs_at_top_level = model is not HubSettings and key in HubSettings.model_fields
    if belongs_at_top_level:
        return "unknown setting here; move it above the first [table]"
    if model is RemoteSettings and key in ("path", "dsn"):
        return "cannot be set with `url`, which is for a site that runs elsewhere; links come from `base_url`"
    close_keys = difflib.get_close_matches(key.lower(), model.model_fields, n=1)
    if close_keys:
        return f"unknown setting; did you mean {close_keys[0]}?"
    return f"unknown setting; the known ones are {', '.join(model.model_fields)}"
