"""What a generator's own configuration keeps from visitors. Its scripts are read, and never run."""

import re
from contextlib import suppress
from pathlib import Path

from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.project import read_text

_SUFFIXES = (".js", ".ts", ".mjs", ".mts", ".cjs", ".yml", ".toml")
_NOT_CONFIGURATION = frozenset({"dist", "cache", ".cache", ".temp", "public", "node_modules", "components"})
_FOLDERS_ABOVE = 2
# A value that is not a list in place, such as a variable's, cannot be compared with `exclude`.
_PAGE_LISTS = re.compile(r"""\b(srcExclude|pagePatterns|patterns)["']?\s*(?:[:=]\s*(\[[^\]]*\])?|[,}])""")
_ENCRYPT = re.compile(r"""\bencrypt["']?\s*[:,}]""")
_USUAL_PATTERNS = frozenset({"**/*.md", "**/*.vue", ".vuepress", "node_modules"})


def find_configs(pages: Path) -> list[Path]:
    """The configuration's files and folders that are nearest to the pages."""
    for root in (pages, *pages.parents[:_FOLDERS_ABOVE]):
        names = (".vuepress", ".vitepress", *(f"vuepress.config{suffix}" for suffix in _SUFFIXES))
        with suppress(OSError):
            if found := [root / name for name in names if (root / name).exists()]:
                return found
    return []


def scripts_in(config: Path) -> str:
    """The file, or those of the folder and of the folders directly in it."""
    with suppress(OSError):
        inner = [each for each in config.iterdir() if each.is_dir() and each.name not in _NOT_CONFIGURATION]
        files = (file for each in (config, *inner) for file in each.iterdir() if file.suffix in _SUFFIXES)
        return "\n".join(map(read_text, files))
    return read_text(config)


def unpublished_pages(settings: MarkdownSettings) -> list[str]:
    """A warning for each setting of the site that withholds pages which the hub may serve."""
    scripts, warnings = "\n".join(map(scripts_in, find_configs(settings.path))), []
    if _ENCRYPT.search(scripts):  # Nothing shows whether `exclude` covers them.
        warnings.append(
            "the theme's `encrypt` locks some pages, which the hub cannot tell from the rest; set `exclude` to match"
        )
    left_out = {*_USUAL_PATTERNS, *settings.exclude, *settings.snippets}
    for name, listed in _PAGE_LISTS.findall(scripts):
        patterns = {pattern.lstrip("!") for pattern in re.findall(r"""["'`]([^"'`]+)["'`]""", listed)}
        if not patterns or {each.removeprefix("**/") for each in patterns - left_out} - left_out:
            warnings.append(f"the site leaves out some files with `{name}`; set `exclude` to match")
    return list(dict.fromkeys(warnings))
