"""What `add` finds in a folder of Markdown. A generator's scripts are read as text, and never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sitehub_core.model.errors import SourceError
from sitehub_core.model.recognition import Origin
from sitehub_core.sources.folder.config.files import ConfigFiles
from sitehub_core.sources.folder.config.finder import ConfigFinder
from sitehub_core.sources.folder.config.script import Value
from sitehub_core.sources.folder.config.site import read_site_config
from sitehub_core.sources.folder.files import Folder
from sitehub_core.sources.project import named_address, public_address, read_text

_WHOLE_FOLDER = re.compile(r"[\w/-]+/\*\*")
_NAMES = {"vitepress": "VitePress", "vuepress1": "VuePress 1", "vuepress2": "VuePress 2"}


@dataclass(frozen=True, slots=True)
class MarkdownFolder:
    """A folder that holds pages, with the settings that its generator's configuration gives."""

    description: str
    pages: list[str]
    settings: dict[str, Any]


def find_markdown(origin: Origin) -> MarkdownFolder | None:
    if not origin.path or not origin.path.is_dir():
        return None
    description = "a folder of Markdown"
    settings: dict[str, Any] = {"path": origin.path, "generator": "plain", "base_url": origin.base_url}
    if config := next(_config_folders(origin.path), None):
        settings = _generator_settings(config, origin)
        description = f"a {_NAMES[settings['generator']]} site"
    elif generator := _generator_around(origin.path):
        settings["generator"] = generator
        description = f"the pages of a {_NAMES[generator]} site"
    try:
        pages = [path for path, _ in Folder(settings["path"]).pages([])]
    except SourceError:
        origin.seen.append("it holds no Markdown page")
        return None
    return MarkdownFolder(description, pages, settings)


def has_generator(folder: Path) -> bool:
    """Whether it is a VuePress or a VitePress project."""
    return any(_config_folders(folder))


def _config_folders(folder: Path) -> Iterator[Path]:
    for root in (folder, folder / "docs", folder / "src"):
        yield from (root / name for name in (".vitepress", ".vuepress") if (root / name).is_dir())


def _generator_around(pages: Path) -> str:
    """The generator of the site that a folder is part of, if there is one."""
    finder = ConfigFinder()
    for folder in (pages, *pages.parents):
        for config in finder.configs_in(str(folder), pages):
            if config.generator != "plain" and pages.is_relative_to(config.root):
                return config.generator
    return ""


def _generator_settings(location: Path, origin: Origin) -> dict[str, Any]:
    project = location.parent
    files = ConfigFiles(location)
    config = read_site_config(files, project)
    settings: dict[str, Any] = {"path": config.root, "generator": config.generator}
    if config.permalink_pattern:
        settings["permalink_pattern"] = config.permalink_pattern
    if config.clean_urls:
        settings["clean_urls"] = True
    # An empty `exclude` is the owner's word that nothing need stay out, so it is never written for them.
    excluded = _excluded(files)
    if excluded and not config.unread:
        settings["exclude"] = excluded
    hostname = _text(files, "hostname", files.values("hostname"))
    address = origin.base_url or public_address(hostname)
    address = address or named_address(location / "public", project / "public", project, project.parent)
    if address and not urlsplit(address).path.strip("/"):
        base = _text(files, "base", files.site_values("base"))
        address = address.rstrip("/") + (base if base.startswith("/") else "/")
    return settings | {"base_url": address}


def _excluded(files: ConfigFiles) -> list[str]:
    """The whole folders that `srcExclude` names, whose globs mean the same in `exclude`."""
    listed = (each for value in files.values("srcExclude") if isinstance(value, list) for each in value)
    return [each for each in listed if isinstance(each, str) and _WHOLE_FOLDER.fullmatch(each)]


def _text(files: ConfigFiles, name: str, values: list[Value]) -> str:
    """The first plain string among a setting's values, or else that of a constant of its name."""
    for value in values:
        if isinstance(value, str):
            return value
    constant = re.compile(rf"""^(?:export )?const {name}\s*=\s*["'`]([^"'`$]*)["'`]""", re.M)
    for file in files.files:
        if found := constant.search(read_text(file.path)):
            return found[1]
    return ""
