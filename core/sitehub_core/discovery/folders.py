"""Recognise a folder of Markdown for `add`, and propose its settings.

The configuration scripts of VuePress and VitePress are read as text, and never run.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sitehub_core.model.errors import SourceError
from sitehub_core.model.recognition import Origin
from sitehub_core.sources.folder.config.files import ConfigFiles
from sitehub_core.sources.folder.config.finder import ConfigFinder
from sitehub_core.sources.folder.config.generators import read_generator_config
from sitehub_core.sources.folder.config.script import Value
from sitehub_core.sources.folder.files import Folder
from sitehub_core.sources.project import cname_address, public_address, read_text

_WHOLE_FOLDER_GLOB = re.compile(r"[\w/-]+/\*\*")  # drafts/**
_GENERATOR_NAMES = {"vitepress": "VitePress", "vuepress1": "VuePress 1", "vuepress2": "VuePress 2"}


@dataclass(frozen=True, slots=True)
class MarkdownFolder:
    """A folder of Markdown pages, with the site settings that `add` proposes for the folder."""

    description: str
    pages: list[str]
    settings: dict[str, Any]


def find_markdown(origin: Origin) -> MarkdownFolder | None:
    """Describe the folder that `add` was given. Return None if `origin` is not a folder with Markdown pages."""
    if not origin.path or not origin.path.is_dir():
        return None

    description = "a folder of Markdown"
    settings: dict[str, Any] = {"path": origin.path, "generator": "plain", "base_url": origin.base_url}
    config_folder = _find_config_folder(origin.path)
    if config_folder:
        settings = _read_generator_settings(config_folder, origin)
        description = f"a {_GENERATOR_NAMES[settings['generator']]} site"
    else:
        generator = _find_enclosing_generator(origin.path)
        if generator:
            settings["generator"] = generator
            description = f"the pages of a {_GENERATOR_NAMES[generator]} site"

    try:
        pages = [path for path, _ in Folder(settings["path"]).pages([])]
    except SourceError:
        origin.seen.append("it holds no Markdown page")
        return None
    return MarkdownFolder(description, pages, settings)


def has_generator(folder: Path) -> bool:
    """Return whether a folder is a VuePress or VitePress project."""
    return _find_config_folder(folder) is not None


def _find_config_folder(project: Path) -> Path | None:
    """Return a project's `.vitepress` or `.vuepress` folder, which may be at its top, in `docs` or in `src`."""
    for root in (project, project / "docs", project / "src"):
        for name in (".vitepress", ".vuepress"):
            if (root / name).is_dir():
                return root / name
    return None


def _find_enclosing_generator(pages: Path) -> str:
    """Return the name of the site generator whose project contains the folder `pages`, or "" if there is none."""
    finder = ConfigFinder()
    for folder in (pages, *pages.parents):
        for config in finder.configs_in(str(folder), pages):
            if config.generator != "plain" and pages.is_relative_to(config.root):
                return config.generator
    return ""


def _read_generator_settings(config_folder: Path, origin: Origin) -> dict[str, Any]:
    """Translate the configuration in a `.vitepress` or `.vuepress` folder into the hub's site settings."""
    files = ConfigFiles(config_folder)
    config = read_generator_config(files, config_folder.parent)
    settings: dict[str, Any] = {"path": config.root, "generator": config.generator}
    if config.permalink_pattern:
        settings["permalink_pattern"] = config.permalink_pattern
    if config.clean_urls:
        settings["clean_urls"] = True

    # An empty `exclude` is the owner's statement that nothing need stay out, so it is never written for them.
    excluded = _excluded_folders(files)
    if excluded and not config.unread:
        settings["exclude"] = excluded

    settings["base_url"] = _find_base_url(config_folder, files, origin)
    return settings


def _find_base_url(config_folder: Path, files: ConfigFiles, origin: Origin) -> str:
    """Return the URL at which a VuePress or VitePress site is published.

    Return "" if `add` was given no base URL, and neither the project's configuration nor a `CNAME` file has one.
    """
    project = config_folder.parent
    hostname = _string_setting(files, "hostname", files.values("hostname"))
    url = origin.base_url or public_address(hostname)
    if not url:
        url = cname_address(config_folder / "public", project / "public", project, project.parent)
    if not url or urlsplit(url).path.strip("/"):
        return url

    base_path = _string_setting(files, "base", files.site_values("base"))
    if not base_path.startswith("/"):
        base_path = "/"
    return url.rstrip("/") + base_path


def _excluded_folders(files: ConfigFiles) -> list[str]:
    """Return the globs in VitePress's `srcExclude` that name whole folders, such as `drafts/**`.

    Only such globs mean the same in the hub's `exclude` setting.
    """
    globs = []
    for value in files.values("srcExclude"):
        if not isinstance(value, list):
            continue
        for glob in value:
            if isinstance(glob, str) and _WHOLE_FOLDER_GLOB.fullmatch(glob):
                globs.append(glob)
    return globs


def _string_setting(files: ConfigFiles, name: str, values: list[Value]) -> str:
    """Return the first string in `values`, which are the values found for the VuePress or VitePress setting `name`.

    If none is a string, search the configuration scripts for a constant called `name`, as in `const base = "/docs/"`.
    Return "" if there is no such constant either.
    """
    for value in values:
        if isinstance(value, str):
            return value
    declaration = re.compile(rf"""^(?:export )?const {name}\s*=\s*["'`]([^"'`$]*)["'`]""", re.MULTILINE)
    for file in files.files:
        match = declaration.search(read_text(file.path))
        if match:
            return match[1]
    return ""
