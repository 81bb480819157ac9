"""Finding and parsing `hub.toml`, while tolerating common slips such as an unescaped Windows path."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import platformdirs

from sitehub_core.model.errors import ConfigError
from sitehub_core.text.decoding import decode
from sitehub_gateway.config.model import APP_NAME

FILE_NAME = "hub.toml"

# A double-quoted string that is probably a Windows path, such as `path = "docs\new"` or `dsn = "C:\data\blog.db"`.
_WINDOWS_PATH = re.compile(
    r"""
    (?P<before>
        \b(?:path|data_dir) \s*=\s*                      # The value of a setting that is a path,
        | [=\[,] \s* (?="(?:sqlite:/+)?[A-Za-z]:\\)      # or any value that starts with a drive letter.
    )
    "(?P<path> [^"\n]* \\ [^"\n]* )"                     # The string has a backslash,
    (?= \s* (?:[#,\]}]|$) )                              # and is the whole value.
    """,
    re.MULTILINE | re.VERBOSE,
)
# The TOML escapes that are taken to be deliberate in a path: `\\`, `\u4e2d` and `\U0001f600`.
_DELIBERATE_ESCAPE = re.compile(r"\\\\|\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}")
# The start of a line up to its value: the indentation, and any `key = `.
_BEFORE_VALUE = re.compile(r"^[^\S\n]*(?:[\w.-]+[^\S\n]*=[^\S\n]*)?", re.MULTILINE)
# What a Chinese input method or a web page gives in place of TOML's ASCII punctuation and spaces.
_LOOKALIKE_CHARACTERS = "“”‘’＝，【】［］\u3000\u00a0"


def user_config_file() -> Path:
    """Return the path of `hub.toml` in the user's configuration folder, whether or not the file exists."""
    return platformdirs.user_config_path(APP_NAME, appauthor=False) / FILE_NAME


def named_config_file(option: Path | None) -> Path | None:
    """Return the absolute path of the config file that `--config` or else HUB_CONFIG names, or None if neither does."""
    path = option or os.environ.get("HUB_CONFIG")
    if not path:
        return None
    return Path(os.path.expanduser(path)).absolute()


def find_config_file(option: Path | None) -> Path | None:
    """Return the config file to use, or None if there is none.

    The order is `--config`, HUB_CONFIG, `./hub.toml`, and `hub.toml` in the user's configuration folder.
    """
    named = named_config_file(option)
    if named:
        return named
    for path in (Path(FILE_NAME), user_config_file()):
        if os.path.isfile(path):
            return path.absolute()
    return None


def read_config_file(path: Path) -> dict[str, Any]:
    """Parse a config file, leaving its `${VARIABLE}` references as they are written. Raises `ConfigError`."""
    try:
        text = decode(path.read_bytes(), "gb18030")  # One word of GBK is too easily taken for Big5.
        return parse_toml(text)
    except OSError as error:
        message = f"{path} cannot be read ({error.strerror}); `hex-site-hub init` writes a config"
        raise ConfigError(message) from None
    except UnicodeError:
        raise ConfigError(f"{path} is not text in a known encoding; save it as UTF-8") from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply; check its brackets") from None
    except ValueError as error:
        advice = _syntax_advice(text, str(error))
        raise ConfigError(f"{path} is not valid TOML: {error}; {advice}") from None


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML, accepting pasted Windows paths, and non-ASCII spaces around keys."""
    text = _WINDOWS_PATH.sub(_escape_backslashes, text)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        # Text that is pasted from a web page, or typed with a Chinese input method, has such spaces.
        return tomllib.loads(_BEFORE_VALUE.sub(_use_ascii_spaces, text))


def _escape_backslashes(match: re.Match[str]) -> str:
    r"""Double the backslashes in a pasted path such as "C:\new\docs", where TOML would read `\n` as a newline.

    A path in which every backslash is a deliberate escape is left as it is.
    """
    path = match["path"]
    has_bare_backslash = "\\" in _DELIBERATE_ESCAPE.sub("", path)
    if not has_bare_backslash:
        return match.group()
    escaped_path = path.replace("\\", "\\\\")
    return f'{match["before"]}"{escaped_path}"'


def _use_ascii_spaces(match: re.Match[str]) -> str:
    return re.sub(r"\s", " ", match.group())


def _syntax_advice(text: str, error_message: str) -> str:
    """Return advice on mending a TOML syntax error, from tomllib's message and the line that the message names."""
    is_duplicate = "twice" in error_message or "overwrite" in error_message
    if is_duplicate:
        return "that key or table is there twice, so keep one"
    line = _line_with_error(text, error_message)
    if any(character in line for character in _LOOKALIKE_CHARACTERS):
        return "that line has full-width punctuation or an unusual space, so type it again in ASCII"
    if "\\" in line:
        return "put a value with backslashes in 'single quotes'"
    return 'each line is [a.table] or key = "value"'


def _line_with_error(text: str, error_message: str) -> str:
    """Return the line of a TOML document that tomllib's error message names, or the last line if it names none."""
    lines = text.split("\n")
    position = re.search(r"line (?P<number>\d+)", error_message)
    if not position:
        return lines[-1]
    return lines[int(position["number"]) - 1]
