"""What `add` finds in a folder of Markdown. A generator's scripts are read as text, and never run."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from sitehub_core.model.errors import SourceError
from sitehub_core.model.recognition import Origin
from sitehub_core.sources.folder.files import Folder
from sitehub_core.sources.project import named_address, public_address, read_text, script_value

_SCRIPTS = (".js", ".ts", ".mjs", ".mts", ".cjs")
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


def _generator_settings(config: Path, origin: Origin) -> dict[str, Any]:
    root, script = config.parent, _scripts(config)
    settings: dict[str, Any] = {"path": root, "generator": "vitepress"}
    if config.name == ".vuepress":
        settings["generator"] = _vuepress_version(root, script)
        pattern = "permalink" if settings["generator"] == "vuepress1" else "permalinkPattern"
        settings["permalink_pattern"] = script_value(script, pattern)
    else:
        settings["path"] = root / script_value(script, "srcDir")
        settings["clean_urls"] = bool(re.search(r"\bcleanUrls\s*:\s*true", script))
        if excluded := re.search(r"\bsrcExclude\s*:\s*\[([^\]]*)\]", script):
            settings["exclude"] = re.findall(r"""["'`]([^"'`]+)["'`]""", excluded[1])
    address = origin.base_url or public_address(script_value(script, "hostname"))
    address = address or named_address(config / "public", root / "public", root, root.parent)
    if address and not urlsplit(address).path.strip("/"):
        address = f"{address.rstrip('/')}/{_base(script)}"
    return settings | {"base_url": address}


def _base(script: str) -> str:
    """VitePress's sidebars have a `base` too, but the site's comes before them or is the least indented."""
    found = re.findall(
        r"""^([ \t]*).*?\bbase\s*[:=]\s*["'`](/[^"'`$]*)["'`]""", _without_sidebars(script), re.M
    )
    base: str = min(found, key=lambda each: len(each[0]))[1] if found else ""
    return base.lstrip("/")


def _without_sidebars(script: str) -> str:
    return re.sub(r"""\bbase\s*:\s*["'`][^"'`]*["'`]\s*,\s*items\b""", "", script)


def _scripts(config: Path) -> str:
    files: list[Path] = []
    with suppress(OSError):
        files = (
            sorted(config.glob("config.*")) + sorted(config.glob("config/*")) + sorted(config.glob("theme.*"))
        )
    text = "\n".join(read_text(file) for file in files if file.suffix in _SCRIPTS)
    return re.sub(r"^\s*//.*", "", text, flags=re.M)


def _vuepress_version(root: Path, script: str) -> str:
    packages = read_text(root / "package.json") + read_text(root.parent / "package.json")
    if version := re.search(r'"vuepress"\s*:\s*"\D{0,2}(\d)', packages):
        return "vuepress2" if int(version[1]) >= 2 else "vuepress1"
    return "vuepress1" if "module.exports" in script and "defineUserConfig" not in script else "vuepress2"
