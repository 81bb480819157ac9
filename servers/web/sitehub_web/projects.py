"""A static site generator's project: where it builds to, and where it is published. No script is run."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from sitehub_core.sources.project import configured_address, read_text, script_value

_HUGO_FILES = [
    f"{name}.{suffix}" for name in ("config", "hugo") for suffix in ("json", "yml", "yaml", "toml")
]


@dataclass(frozen=True, slots=True)
class Project:
    """What a generator's configuration says."""

    generator: str
    command: str
    """The one that builds it."""
    built: Path
    address: str
    code: str


def find_project(folder: Path) -> Project | None:
    readers: tuple[Callable[[Path], Project | None], ...] = (_hexo, _hugo, _mkdocs, _docusaurus, _jekyll)
    return next(filter(None, (read(folder) for read in readers)), None)


def _hexo(folder: Path) -> Project | None:
    config = _values(folder / "_config.yml")
    has_posts = (folder / config.get("source_dir", "source") / "_posts").is_dir()
    if not (folder / "_config.yml").is_file() or not (
        has_posts or '"hexo"' in read_text(folder / "package.json")
    ):
        return None
    address = _joined(config.get("url", ""), config.get("root", ""))
    return Project("Hexo", "hexo generate", folder / config.get("public_dir", "public"), address, "blog")


def _hugo(folder: Path) -> Project | None:
    places = (folder, folder / "config" / "_default", folder / "config" / "production")
    files = [place / name for place in places for name in _HUGO_FILES if (place / name).is_file()]
    config = {key: value for file in files for key, value in _values(file).items()}
    # Many programs have a config.toml.
    has_layout = (folder / "content").is_dir() and any(
        (folder / name).is_dir() for name in ("archetypes", "layouts", "themes")
    )
    is_named = any(file.stem == "hugo" for file in files)
    if not (is_named or (files and has_layout) or ("baseurl" in config and (folder / "content").is_dir())):
        return None
    address = _joined(config.get("baseurl", ""), "")
    return Project("Hugo", "hugo", folder / config.get("publishdir", "public"), address, "blog")


def _mkdocs(folder: Path) -> Project | None:
    for file in filter(Path.is_file, (folder / "mkdocs.yml", folder / "mkdocs.yaml")):
        config = _values(file)
        address = _joined(config.get("site_url", ""), "")
        return Project("MkDocs", "mkdocs build", folder / config.get("site_dir", "site"), address, "docs")
    return None


def _docusaurus(folder: Path) -> Project | None:
    for root in (folder, folder / "website"):
        for file in sorted(root.glob("docusaurus.config.*")):
            script = re.sub(r"^\s*//.*", "", read_text(file), flags=re.M)
            address = _joined(script_value(script, "url"), script_value(script, "baseUrl"))
            return Project("Docusaurus", "npm run build", root / "build", address, "docs")
    return None


def _jekyll(folder: Path) -> Project | None:
    if not ((folder / "_config.yml").is_file() and (folder / "_posts").is_dir()):
        return None
    config = _values(folder / "_config.yml")
    address = _joined(config.get("url", ""), config.get("baseurl", ""))
    return Project("Jekyll", "jekyll build", folder / config.get("destination", "_site"), address, "blog")


def _joined(address: str, base: str) -> str:
    if not (address := configured_address(address)):
        return ""
    whole = address if urlsplit(address).path.strip("/") else f"{address.rstrip('/')}/{base.strip('/')}"
    return whole.rstrip("/") + "/"


def _values(file: Path) -> dict[str, str]:
    """The settings that are plain text, by their keys in lower case. A broken file has none."""
    text = read_text(file)
    values: Any
    try:
        if file.suffix == ".toml":
            values = tomllib.loads(text)
        elif file.suffix == ".json":
            values = json.loads(text)
        else:  # This loader builds only strings, and passes over MkDocs's `!!python/name` tags.
            values = yaml.load(text, yaml.BaseLoader)
    except (ValueError, yaml.YAMLError, RecursionError):
        return {}
    pairs = values.items() if isinstance(values, dict) else ()
    return {key.lower(): value for key, value in pairs if value and isinstance(value, str)}
