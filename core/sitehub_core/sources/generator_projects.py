"""Reading a static site generator's configuration, for the site's folders and URL. No script is run."""

import json
import re
import tomllib
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from sitehub_core.sources.project import configured_address, read_text, script_value

_HUGO_CONFIG_STEMS = ("config", "hugo")
_HUGO_CONFIG_SUFFIXES = ("json", "yml", "yaml", "toml")
_LINE_COMMENT = re.compile(r"^\s*//.*", re.M)


@dataclass(frozen=True, slots=True)
class GeneratorProject:
    """The project of a static site generator, such as Hexo or Hugo, as its configuration describes it."""

    generator: str
    build_command: str
    built_folder: Path
    address: str
    """The URL at which the site is published, or "" if the configuration names none."""
    site_code: str
    """The site code (the site's short name in `hub.toml`) to suggest: `blog` or `docs`."""
    root: Path
    pages_folder: Path
    """The folder of the sources that the generator makes pages from."""
    builds_drafts: bool = False
    """Whether the configuration tells the generator to publish drafts too."""


def find_project(folder: Path) -> GeneratorProject | None:
    """Return the Hexo, Hugo, MkDocs, Docusaurus or Jekyll project in a folder, or None if there is none."""
    for read_project in (_read_hexo, _read_hugo, _read_mkdocs, _read_docusaurus, _read_jekyll):
        project = read_project(folder)
        if project:
            return project
    return None


def _read_hexo(folder: Path) -> GeneratorProject | None:
    file = folder / "_config.yml"
    if not file.is_file():
        return None
    config = _read_config(file)
    pages_folder = folder / config.get("source_dir", "source")
    has_posts = (pages_folder / "_posts").is_dir()
    if not has_posts and '"hexo"' not in read_text(folder / "package.json"):
        return None
    address = _site_address(config.get("url", ""), config.get("root", ""))
    built_folder = folder / config.get("public_dir", "public")
    builds_drafts = _is_on(config, "render_drafts")
    return GeneratorProject(
        "Hexo", "hexo generate", built_folder, address, "blog", folder, pages_folder, builds_drafts
    )


def _read_hugo(folder: Path) -> GeneratorProject | None:
    files = _hugo_config_files(folder)
    if not files:
        return None
    config = {}
    for file in files:
        config.update(_read_config(file))
    # Many programs have a config.toml, so a file of that name needs further signs of Hugo.
    is_named_hugo = any(file.stem == "hugo" for file in files)
    has_templates = any((folder / name).is_dir() for name in ("archetypes", "layouts", "themes"))
    looks_like_hugo = (folder / "content").is_dir() and (has_templates or "baseurl" in config)
    if not is_named_hugo and not looks_like_hugo:
        return None
    address = _site_address(config.get("baseurl", ""))
    built_folder = folder / config.get("publishdir", "public")
    pages_folder = folder / config.get("contentdir", "content")
    builds_drafts = _is_on(config, "builddrafts")
    return GeneratorProject(
        "Hugo", "hugo", built_folder, address, "blog", folder, pages_folder, builds_drafts
    )


def _hugo_config_files(folder: Path) -> list[Path]:
    """Return a Hugo project's configuration files. A later file overrides an earlier one."""
    config_folders = (folder, folder / "config" / "_default", folder / "config" / "production")
    files = []
    for config_folder, stem, suffix in product(config_folders, _HUGO_CONFIG_STEMS, _HUGO_CONFIG_SUFFIXES):
        file = config_folder / f"{stem}.{suffix}"
        if file.is_file():
            files.append(file)
    return files


def _read_mkdocs(folder: Path) -> GeneratorProject | None:
    for file in (folder / "mkdocs.yml", folder / "mkdocs.yaml"):
        if not file.is_file():
            continue
        config = _read_config(file)
        address = _site_address(config.get("site_url", ""))
        built_folder = folder / config.get("site_dir", "site")
        pages_folder = folder / config.get("docs_dir", "docs")
        return GeneratorProject("MkDocs", "mkdocs build", built_folder, address, "docs", folder, pages_folder)
    return None


def _read_docusaurus(folder: Path) -> GeneratorProject | None:
    for root in (folder, folder / "website"):
        files = sorted(root.glob("docusaurus.config.*"))
        if not files:
            continue
        script = _LINE_COMMENT.sub("", read_text(files[0]))
        address = _site_address(script_value(script, "url"), script_value(script, "baseUrl"))
        return GeneratorProject("Docusaurus", "npm run build", root / "build", address, "docs", root, root)
    return None


def _read_jekyll(folder: Path) -> GeneratorProject | None:
    file = folder / "_config.yml"
    if not file.is_file() or not (folder / "_posts").is_dir():
        return None
    config = _read_config(file)
    address = _site_address(config.get("url", ""), config.get("baseurl", ""))
    built_folder = folder / config.get("destination", "_site")
    builds_drafts = _is_on(config, "unpublished")
    return GeneratorProject(
        "Jekyll", "jekyll build", built_folder, address, "blog", folder, folder, builds_drafts
    )


def _is_on(config: dict[str, str], key: str) -> bool:
    return config.get(key, "").lower() in ("true", "yes", "on")


def _site_address(url: str, base_path: str = "") -> str:
    """Join a configured URL and base path, such as `https://example.com` and `/blog/`, with a trailing slash.

    A URL that already has a path ignores the base path. Returns "" if the URL is not a real site's.
    """
    address = configured_address(url).rstrip("/")
    if not address:
        return ""
    has_path = urlsplit(address).path.strip("/")
    if not has_path:
        address = f"{address}/{base_path.strip('/')}"
    return address.rstrip("/") + "/"


def _read_config(file: Path) -> dict[str, str]:
    """Return a configuration file's top-level texts and flags, with keys in lower case. A broken file has none."""
    try:
        config = _parse_config(read_text(file), file.suffix)
    except (ValueError, yaml.YAMLError, RecursionError):
        return {}
    if not isinstance(config, dict):
        return {}
    settings = {}
    for key, value in config.items():
        if value and isinstance(value, str | bool):
            settings[key.lower()] = str(value)
    return settings


def _parse_config(text: str, suffix: str) -> Any:
    if suffix == ".toml":
        return tomllib.loads(text)
    if suffix == ".json":
        return json.loads(text)
    # This loader builds only strings, and passes over MkDocs's `!!python/name` tags.
    return yaml.load(text, yaml.BaseLoader)
