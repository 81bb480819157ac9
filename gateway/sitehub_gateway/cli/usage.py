"""Wording a wrong command line: one sentence that names the cause, and an example of the command's right use.

A misplaced argument may be a DSN or a token, so the user's text is repeated only if it is one plain word.
"""

import difflib
import re
from collections.abc import Iterable

from cyclopts import (
    Argument,
    CoercionError,
    CycloptsError,
    MissingArgumentError,
    RepeatArgumentError,
    UnknownCommandError,
    UnknownOptionError,
    UnusedCliTokensError,
)

from sitehub_core.text.words import format_count

_PROGRAM = "hex-site-hub"
_PLAIN_WORD = re.compile(r"[\w.-]{1,40}")
_TAKES_FREE_TEXT = ("search", "get")

# The arguments in each command's example.
_EXAMPLE_ARGUMENTS = {
    "": "add https://your.blog/",
    "add": "https://your.blog/",
    "remove": "blog",
    "doctor": "blog",
    "client-config": "claude-desktop --write",
    "site": "blog",
    "search": "缓存",
    "get": "blog 12",
    "index": "blog",
    "key": "new laptop",
    "key new": "laptop",
}
# An example of each option that takes a value, with any other option that it needs.
_EXAMPLE_OPTIONS = {
    "--also": "--also cache",
    "--base-url": "--base-url https://your.blog/",
    "--code": "--code blog",
    "--config": "--config ./hub.toml",
    "--count-by": "--count-by year",
    "--file": "--file ./mcp.json",
    "--host": "--http --host 127.0.0.1",
    "--keyword": "--keyword 缓存",
    "--like": "--like blog:12",
    "--limit": "--limit 5",
    "--max-len": "--max-len 5000",
    "--offset": "--offset 10",
    "--port": "--http --port 8090",
    "--section": "--section 安装",
    "--since": "--since 7d",
    "--site": "--site blog",
    "--sites": "--sites blog,docs",
    "--sort": "--sort newest",
    "--state": "--state unanswered",
    "--tag": "--tag Python",
    "--until": "--until 2024",
    "--url": "--url http://127.0.0.1:8090/mcp",
    "--without": "--without Redis",
}
# What each command's required argument is.
_REQUIRED_ARGUMENTS = {
    "add": "the site's address, folder, file or DSN",
    "remove": "the code of a site",
    "client-config": "the name of a client",
    "site": "the code of a site",
    "get": "an item's address, or a site's code and an id",
    "key new": "a name for the key",
}


def describe_usage_error(error: CycloptsError) -> str:
    """Return the line to print for a command line that could not be parsed."""
    command = " ".join(error.command_chain or ())
    match error:
        case UnknownCommandError():
            return _unknown_command(error, command)
        case UnknownOptionError():
            return _unknown_option(error, command)
        case MissingArgumentError(argument=Argument() as argument):
            return _missing_value(argument, command)
        case CoercionError(argument=Argument() as argument):
            return _wrong_value(error, argument, command)
        case RepeatArgumentError():
            option = error.token.keyword or ""
            return with_example(f"{option} is given more than once", command, option)
        case UnusedCliTokensError():
            surplus = format_count(len(error.unused_tokens or ()), "argument")
            return with_example(f"`{command}` was given {surplus} too many", command)
        case _:
            return with_example("these arguments do not go together", command)


def with_example(problem: str, command: str, option: str = "") -> str:
    """Return a problem as a sentence, followed by an example of a command that uses `option` if one is named."""
    words = [_PROGRAM, command, _EXAMPLE_ARGUMENTS.get(command, "")]
    if (command, option) == ("search", "--offset"):
        words.append(_EXAMPLE_OPTIONS["--site"])
    if option not in words[2].split():
        words.append(_EXAMPLE_OPTIONS.get(option, option))
    example = " ".join(word for word in words if word)
    full_stop = "" if problem.endswith("?") else "."
    return f"{problem}{full_stop} Example: {example}"


def _unknown_command(error: UnknownCommandError, group: str) -> str:
    """Describe a word that is no command of the program, or of a group of commands such as `key`."""
    [typed, *_] = error.unused_tokens or [""]
    commands = [name for name in error.app or () if not name.startswith("-")]
    if typed.startswith("-"):
        return with_example("a command must come before the options", group)

    problem = f"{_quoted(typed)} is not a command"
    if group:
        problem += f" of `{group}`"
    closest = _closest(typed, commands)
    if closest:
        return with_example(f"{problem}; did you mean `{closest}`?", f"{group} {closest}".strip())
    return with_example(f"{problem}; choose from {', '.join(commands)}", group)


def _unknown_option(error: UnknownOptionError, command: str) -> str:
    """Describe an option that a command lacks, and name the option that was probably meant."""
    typed, _, _value = (error.token.keyword or error.token.value).partition("=")
    is_short = not typed.startswith("--")
    if is_short and command not in _TAKES_FREE_TEXT:
        typed = typed[:2]  # The rest may be a value, as in mysql's -pPASSWORD.
    problem = f"`{command}` has no such option"
    if _PLAIN_WORD.fullmatch(typed):
        problem = f"`{command}` has no option {typed}"

    shown = [argument.name for argument in error.argument_collection if argument.show]
    options = [name for name in shown if name.startswith("--")]
    closest = _closest(typed, options)
    if closest:
        return with_example(f"{problem}; did you mean {closest}?", command, closest)
    if is_short and command in _TAKES_FREE_TEXT:
        example = "search --limit 5 -- -Xmx" if command == "search" else "get --json -- docs -notes.md"
        return f"{problem}; to use it as text, put -- before it, after the options. Example: {_PROGRAM} {example}"
    return with_example(f"{problem}; its options are {', '.join(options)}", command)


def _missing_value(argument: Argument, command: str) -> str:
    """Describe a required argument that was left out, or an option that has no value after it."""
    if argument.name.startswith("--"):
        return with_example(f"{argument.name} needs a value after it", command, argument.name)
    problem = f"`{command}` needs {_REQUIRED_ARGUMENTS.get(command, argument.name)}"
    choices = argument.get_choices()
    if choices:
        problem += f"; choose from {', '.join(choices)}"
    return with_example(problem, command)


def _wrong_value(error: CoercionError, argument: Argument, command: str) -> str:
    """Describe a value that an option or an argument cannot take."""
    typed = _quoted(error.token.value if error.token else "")
    option = argument.name if argument.name.startswith("--") else ""
    choices = argument.get_choices()
    if argument.is_flag():
        problem = f"{option} takes no value"
    elif choices:
        noun = argument.name.lstrip("-").lower()
        problem = f"{typed} is not a known {noun}; choose from {', '.join(choices)}"
    elif error.target_type is int:
        problem = f"{argument.name} needs a whole number, and {typed} is not one"
    else:
        problem = f"{argument.name} cannot take {typed}"
    return with_example(problem, command, option)


def _quoted(typed: str) -> str:
    """Return the user's text in quotes if it is one plain word, and otherwise "that"."""
    if _PLAIN_WORD.fullmatch(typed):
        return f'"{typed}"'
    return "that"


def _closest(typed: str, names: Iterable[str]) -> str | None:
    """Return the command or option that a word may be a misspelling of. Leading hyphens do not count as likeness."""
    names_by_word = {name.lstrip("-"): name for name in names}
    matches = difflib.get_close_matches(typed.lstrip("-").lower(), names_by_word, n=1, cutoff=0.65)
    if not matches:
        return None
    return names_by_word[matches[0]]
