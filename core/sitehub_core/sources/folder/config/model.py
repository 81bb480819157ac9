"""The facts that are taken from a site generator's configuration, in one shape for every generator."""

import os
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sitehub_core.content.anchors import Generator
from sitehub_core.sources.folder.config.globs import PageFilter, RegexFilter
from sitehub_core.sources.folder.config.locks import Locks
from sitehub_core.sources.folder.files import gitignore_matcher


@dataclass
class GeneratorConfig:
    """What a site generator's configuration says about which pages are published, and at what URLs."""

    location: Path
    """The configuration's file, or its folder such as `.vuepress`."""
    root: Path
    """The folder of the site's pages. The configuration's globs and published paths are relative to it."""
    generator: Generator = "plain"
    locks: Locks = field(default_factory=Locks)
    filters: list[PageFilter | RegexFilter] = field(default_factory=list)
    ignore_patterns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The .gitignore-style patterns of files that are not pages, by the name of their setting."""
    unread: list[str] = field(default_factory=list)
    """The names of the settings and files that may keep pages from visitors, but could not be read."""
    clean_urls: bool = False
    permalink_pattern: str | None = ""
    """VuePress's site-wide permalink pattern, such as `/:year/:slug.html`. None if it could not be read."""
    rewrites: dict[str, str] | None = field(default_factory=dict)
    """VitePress's `rewrites`. None if they could not be read."""
    locales: tuple[str, ...] | None = ()
    """The folders of the site's other languages, such as `zh/`. None if they could not be read."""
    files: frozenset[str] = field(default=frozenset(), repr=False)
    """The real paths of the configuration's files."""

    @cached_property
    def digest(self) -> str:
        """A checksum of what the configuration says. It stays the same when the site's folder is moved."""
        publishing = (self.generator, self.locks, self.filters, self.ignore_patterns, self.unread)
        addressing = (self.clean_urls, self.permalink_pattern, self.rewrites, self.locales)
        relative_root = os.path.relpath(self.root, self.location)
        description = ascii((publishing, addressing, relative_root))
        return f"{zlib.crc32(description.encode()):x}"

    @property
    def is_hexo_or_jekyll(self) -> bool:
        """Whether the configuration is a `_config.yml`, which both Hexo and Jekyll use."""
        return self.location.name == "_config.yml"

    def excluding_setting(self, site_path: str) -> str:
        """Return the name of the setting that keeps a file from becoming a page, or "" if none does."""
        for page_filter in self.filters:
            if page_filter.excludes(site_path):
                return page_filter.setting
        for setting, is_ignored in self._ignore_matchers.items():
            if is_ignored(site_path):
                return setting
        return ""

    @cached_property
    def _ignore_matchers(self) -> dict[str, Callable[[str], bool]]:
        return {setting: gitignore_matcher(patterns) for setting, patterns in self.ignore_patterns.items()}
