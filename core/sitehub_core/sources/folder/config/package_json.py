"""What a project's `package.json` tells about a VuePress site: its build commands, its version and its theme."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sitehub_core.sources.folder.files import join_normalised
from sitehub_core.sources.project import read_text

_PROGRAM = r"vuepress(?:-vite|-webpack)?"
_SUBCOMMANDS = ("build", "dev")
_CONFIG_OPTIONS = ("-c", "--config")
_OTHER_OPTIONS_WITH_A_VALUE = ("-d", "--dest", "-t", "--temp", "--cache", "-p", "--port", "--host")

# VuePress as the program of a command: `vuepress`, `node_modules/.bin/vuepress-vite`, `bin/vuepress.js`.
_PROGRAM_PATH = re.compile(rf"(?:.*/)?{_PROGRAM}(?:\.js)?")
# The `docs` of `vuepress build docs`.
_PAGES_ARGUMENT = re.compile(rf"{_PROGRAM} +(?:{'|'.join(_SUBCOMMANDS)}) +(?P<folder>[\w.][\w./-]*)")
# A word of a shell command, quoted or not. `=` also ends a word, so `--config=a.ts` is two.
_SHELL_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s"'=]+)""")
_COMMAND_SEPARATOR = re.compile(r"[&|;]+")
_VUEPRESS_DEPENDENCY = re.compile(r'"vuepress"\s*:\s*"\D{0,2}(?P<major>\d)')
_LOCKING_THEME_DEPENDENCY = re.compile(r'"vuepress-theme-(?:hope|plume)"')


@dataclass(frozen=True, slots=True)
class BuildCommand:
    """A VuePress command that names a configuration file, such as `vuepress build docs -c conf/prod.ts`."""

    project: Path
    """The folder of the `package.json` that holds the command."""
    pages_folder: Path
    config_file: Path


def read_build_commands(package_file: Path) -> list[BuildCommand] | None:
    """Return the distinct VuePress commands in a `package.json` that name a configuration file.

    Return None if the file cannot be parsed.
    """
    try:
        package = json.loads(read_text(package_file))
        scripts = [str(script) for script in package.get("scripts", {}).values()]
    except (ValueError, AttributeError, RecursionError):
        return None
    commands: list[BuildCommand] = []
    for script in scripts:
        commands.extend(_commands_in_script(script, package_file.parent))
    return list(dict.fromkeys(commands))


def find_pages_folder(package_text: str) -> str:
    """Return the folder that the first VuePress command in a `package.json` names, or "" if there is none.

    For `vuepress build docs` that is `docs`. The file's text is searched and not parsed, so a command that is quoted
    inside another is found too.
    """
    command = _PAGES_ARGUMENT.search(package_text)
    return command["folder"] if command else ""


def find_vuepress_version(package_text: str) -> int | None:
    """Return the major version of VuePress that the text of a `package.json` depends on, if it names one."""
    dependency = _VUEPRESS_DEPENDENCY.search(package_text)
    return int(dependency["major"]) if dependency else None


def has_locking_theme(package_text: str) -> bool:
    """Return whether the text of a `package.json` names a VuePress theme that can put pages behind a password."""
    return bool(_LOCKING_THEME_DEPENDENCY.search(package_text))


def _commands_in_script(script: str, project: Path) -> Iterator[BuildCommand]:
    """Yield the build commands in one shell script, such as `cd site && vuepress build docs -c prod.ts`."""
    working_folder = project
    for line in _COMMAND_SEPARATOR.split(script):
        words = ["".join(groups) for groups in _SHELL_WORD.findall(line)]
        match words:
            case ["cd", folder]:
                working_folder /= folder
            case _:
                command = _read_command(words, project, working_folder)
                if command:
                    yield command


def _read_command(words: list[str], project: Path, working_folder: Path) -> BuildCommand | None:
    """Parse the words of a shell command. Return None unless it runs VuePress with a configuration file."""
    arguments = iter(_vuepress_arguments(words))
    positional = []
    config_file = ""
    for argument in arguments:
        if argument in _CONFIG_OPTIONS:
            config_file = next(arguments, "")
        elif argument in _OTHER_OPTIONS_WITH_A_VALUE:
            next(arguments, "")
        elif not argument.startswith("-"):
            positional.append(argument)

    builds_site = bool(positional) and positional[0] in _SUBCOMMANDS
    if not builds_site or not config_file:
        return None
    pages_folder = positional[1] if len(positional) > 1 else "."
    return BuildCommand(
        project,
        pages_folder=join_normalised(working_folder, pages_folder),
        config_file=join_normalised(working_folder, config_file),
    )


def _vuepress_arguments(words: list[str]) -> list[str]:
    """Return the arguments after `vuepress` in a shell command. There are none if it runs another program."""
    for index, word in enumerate(words):
        if _PROGRAM_PATH.fullmatch(word):
            return words[index + 1 :]
    return []
