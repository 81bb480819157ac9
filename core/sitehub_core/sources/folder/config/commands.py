"""The VuePress configurations that only the scripts of a `package.json` name."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from sitehub_core.sources.project import read_text

_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s"'=]+)""")
_PROGRAM = re.compile(r"(?:.*/)?vuepress(?:-vite|-webpack)?(?:\.js)?")
_CONFIG_OPTIONS = ("-c", "--config")
_OTHER_OPTIONS_WITH_A_VALUE = ("-d", "--dest", "-t", "--temp", "--cache", "-p", "--port", "--host")


@dataclass(frozen=True, slots=True)
class BuildCommand:
    """A command such as `vuepress build docs -c conf/prod.ts`."""

    project: Path
    pages: Path
    config: Path


def read_commands(package: Path) -> list[BuildCommand] | None:
    """The commands that name a configuration, each once. None if the file cannot be read."""
    try:
        scripts = [str(script) for script in json.loads(read_text(package)).get("scripts", {}).values()]
    except (ValueError, AttributeError, RecursionError):
        return None
    commands = []
    for script in scripts:
        folder = package.parent
        for line in re.split(r"[&|;]+", script):
            words = ["".join(parts) for parts in _WORD.findall(line)]
            if len(words) == 2 and words[0] == "cd":
                folder /= words[1]
            elif command := _command(words, package.parent, folder):
                commands.append(command)
    return list(dict.fromkeys(commands))


def _command(words: list[str], project: Path, folder: Path) -> BuildCommand | None:
    start = next((at for at, word in enumerate(words) if _PROGRAM.fullmatch(word)), len(words))
    arguments = iter(words[start + 1 :])
    positional = []
    config = ""
    for word in arguments:
        if word in _CONFIG_OPTIONS:
            config = next(arguments, "")
        elif word in _OTHER_OPTIONS_WITH_A_VALUE:
            next(arguments, "")
        elif not word.startswith("-"):
            positional.append(word)
    if not config or positional[:1] not in (["build"], ["dev"]):
        return None
    pages = positional[1] if positional[1:] else "."
    return BuildCommand(
        project, Path(os.path.normpath(folder / pages)), Path(os.path.normpath(folder / config))
    )
