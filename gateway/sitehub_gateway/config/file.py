"""Finding and reading `hub.toml`, and filling in its `${VARIABLES}`."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from sitehub_core.model.errors import ConfigError
from sitehub_core.text.decoding import decode
from sitehub_gateway.config.model import APP_NAME

FILE_NAME = "hub.toml"
_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
# A string with a backslash that is the value of a path, or that starts with a drive's letter.
_WINDOWS_PATH = re.compile(
    r'(\b(?:path|data_dir)\s*=\s*|[=\[,]\s*(?="(?:sqlite:/+)?[A-Za-z]:\\))'
    r'"([^"\n]*\\[^"\n]*)"(?=\s*(?:[#,\]}]|$))',
    re.MULTILINE,
)
_MEANT_ESCAPE = re.compile(r"\\\\|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}")
# Text that is pasted from a web page, or typed with a Chinese input method, has such spaces.
_BEFORE_VALUE = re.compile(r"^[^\S\n]*(?:[\w.-]+[^\S\n]*=[^\S\n]*)?", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Unset:
    """Stands for a value whose variable is missing. It is an error only if the value is used."""

    variable: str


def user_config_file() -> Path:
    return platformdirs.user_config_path(APP_NAME, appauthor=False) / FILE_NAME


def named_file(given: Path | None) -> Path | None:
    named = given or os.environ.get("HUB_CONFIG")
    return Path(os.path.expanduser(named)).absolute() if named else None


def find_file(given: Path | None) -> Path | None:
    return named_file(given) or next(
        (path.absolute() for path in (Path(FILE_NAME), user_config_file()) if os.path.isfile(path)), None
    )


def read_file(path: Path) -> dict[str, Any]:
    """As it is written: see `expanded`."""
    try:
        text = decode(path.read_bytes(), "gb18030")  # One word of GBK is too easily taken for Big5.
        table = _parsed(_WINDOWS_PATH.sub(_as_pasted, text))
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be read ({error.strerror}); `hex-site-hub init` writes a config"
        ) from None
    except UnicodeError:
        raise ConfigError(f"{path} is not text in a known encoding; save it as UTF-8") from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply; check its brackets") from None
    except ValueError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}; {_advice(text, str(error))}") from None
    return table


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(_BEFORE_VALUE.sub(lambda found: re.sub(r"\s", " ", found[0]), text))


def _as_pasted(found: re.Match[str]) -> str:
    r"""People paste a path as "C:\new\docs", and TOML would read escapes into it."""
    if "\\" not in _MEANT_ESCAPE.sub("", found[2]):
        return found[0]
    return found[1] + '"' + found[2].replace("\\", "\\\\") + '"'


def _advice(text: str, error: str) -> str:
    if re.search("twice|overwrite", error):
        return "that key or table is there twice, so keep one"
    number = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    if any(character in line for character in "“”‘’＝，【】［］\u3000\u00a0"):
        return "that line has full-width punctuation or an unusual space, so type it again in ASCII"
    if "\\" in line:
        return "put a value with backslashes in 'single quotes'"
    return 'each line is [a.table] or key = "value"'


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every single value in nested tables and lists, with the keys that lead to it."""
    if isinstance(value, Mapping | list):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from leaves(item, (*path, str(key)))
    else:
        yield path, value


def has_unset(value: Any) -> bool:
    return any(isinstance(leaf, Unset) for _, leaf in leaves(value))


def variables_in(value: Any) -> list[str]:
    found = _VARIABLE.finditer(value) if isinstance(value, str) else ()
    return [variable[2] for variable in found if not variable[1]]


def expanded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [expanded(item) for item in value]
    if not isinstance(value, str):
        return value
    for escaped, name, default in (found.groups() for found in _VARIABLE.finditer(value)):
        if not escaped and default is None and name not in os.environ:
            return Unset(name)
    return _VARIABLE.sub(
        lambda found: found[0][1:] if found[1] else os.environ.get(found[2]) or found[3] or "", value
    )
