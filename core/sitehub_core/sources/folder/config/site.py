"""What a generator's configuration says about its pages: which are published, and at what addresses."""

import fnmatch
import os
import posixpath
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sitehub_core.content.anchors import Generator
from sitehub_core.sources.folder.config.commands import BuildCommand
from sitehub_core.sources.folder.config.files import SCRIPT_SUFFIXES, ConfigFiles
from sitehub_core.sources.folder.config.globs import PageFilter, RegexFilter, is_followed
from sitehub_core.sources.folder.config.locks import Locks, read_locks
from sitehub_core.sources.folder.config.script import Expression, Object, Value
from sitehub_core.sources.folder.files import matcher
from sitehub_core.sources.folder.settings import has_distinct_parameters
from sitehub_core.sources.project import read_text

CONFIG_NAMES = (
    ".vitepress",
    ".vuepress",
    *(f"vuepress.config{suffix}" for suffix in SCRIPT_SUFFIXES),
    "mkdocs.yml",
    "mkdocs.yaml",
    "_config.yml",
)
_BUILD_COMMAND = re.compile(r"vuepress(?:-vite|-webpack)? +(?:build|dev) +([\w.][\w./-]*)")
_MAY_KEEP_PAGES_BACK = re.compile(r"encrypt|^[^\w#\n]*+(?:exclude|ignore|skip_render)\b", re.M)
_LOCKING_THEME = re.compile(r'"vuepress-theme-(?:hope|plume)"')
_VUEPRESS_VERSION = re.compile(r'"vuepress"\s*:\s*"\D{0,2}(\d)')


@dataclass
class SiteConfig:
    """One configuration, as far as it could be read."""

    location: Path
    root: Path
    """The folder of its pages, at which its globs and routes start."""
    generator: Generator = "plain"
    locks: Locks = field(default_factory=Locks)
    filters: list[PageFilter | RegexFilter] = field(default_factory=list)
    ignored: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Patterns as in .gitignore, by their setting."""
    unread: list[str] = field(default_factory=list)
    """The settings and files that may keep pages from visitors, and could not be read."""
    clean_urls: bool = False
    permalink_pattern: str | None = ""
    """None if it could not be read, as for the next two."""
    rewrites: dict[str, str] | None = field(default_factory=dict)
    locales: tuple[str, ...] | None = ()
    files: frozenset[str] = field(default=frozenset(), repr=False)
    """The real paths of its files."""

    @cached_property
    def digest(self) -> str:
        """A text that changes when anything that it says does, and not when the site is moved."""
        said = (self.generator, self.locks, self.filters, self.ignored, self.unread)
        links = (self.clean_urls, self.permalink_pattern, self.rewrites, self.locales)
        place = os.path.relpath(self.root, self.location)
        return f"{zlib.crc32(ascii((said, links, place)).encode()):x}"

    @property
    def is_hexo_or_jekyll(self) -> bool:
        return self.location.name == "_config.yml"

    def leaves_out(self, path: str) -> str:
        """The setting by which the file at this path under `root` is no page, if there is one."""
        for page_filter in self.filters:
            if page_filter.leaves_out(path):
                return page_filter.setting
        return next((setting for setting, matches in self._matchers.items() if matches(path)), "")

    @cached_property
    def _matchers(self) -> dict[str, Callable[[str], bool]]:
        return {setting: matcher(patterns) for setting, patterns in self.ignored.items()}


def read_site_config(files: ConfigFiles, pages: Path, command: BuildCommand | None = None) -> SiteConfig:
    """`pages` is the folder that the hub was given. It stands in for a root that the configuration does not tell."""
    location = files.location
    config = SiteConfig(location, location.parent, unread=list(files.unreadable))
    config.files = frozenset(os.path.realpath(file.path) for file in files.files)
    if command or "vuepress" in location.name:
        _read_vuepress(files, config, pages, command)
    elif location.name == ".vitepress":
        _read_vitepress(files, config, pages)
    elif location.stem == "mkdocs":
        _read_mkdocs(files, config)
    else:
        _read_hexo_or_jekyll(files, config)
    config.unread = list(dict.fromkeys([*config.unread, *config.locks.unread]))
    return config


def _read_vitepress(files: ConfigFiles, config: SiteConfig, pages: Path) -> None:
    config.generator = "vitepress"
    config.locks = read_locks(files)
    config.clean_urls = True in files.site_values("cleanUrls")
    config.rewrites = _rewrites(files.site_values("rewrites"))
    source_folder = _source_folder(files)
    if source_folder is not None:
        config.root = Path(os.path.normpath(config.root / source_folder))
    elif config.root in pages.parents:
        config.root = pages
    for value in files.values("srcExclude"):
        _add_filter(config, "srcExclude", value, prefix="!")


def _source_folder(files: ConfigFiles) -> str | None:
    """VitePress's `srcDir`: empty if it is not set, and None if it cannot be read."""
    for file in files.files:
        for found in file.script.objects:
            value = found.members.get("srcDir")
            if isinstance(value, Expression) and value.path and not found.parents:
                return str(file.path.parent / value.path)
    return _one_text(files.site_values("srcDir"))


def _read_vuepress(files: ConfigFiles, config: SiteConfig, pages: Path, command: BuildCommand | None) -> None:
    project = command.project if command else config.location.parent
    packages = ""
    for folder in (project, project.parent):
        files.watch.add(folder / "package.json")
        packages += read_text(folder / "package.json")
    if command:
        config.root = command.pages
    elif config.location.name != ".vuepress":
        config.root = _vuepress_root(project, packages, pages)
    config.generator = _vuepress_version(files, packages)
    config.locks = read_locks(files)
    if _is_theme_set_up_elsewhere(files, packages):
        config.unread.append("theme")
    patterns = files.site_values("permalinkPattern") + files.site_values("permalink")
    config.permalink_pattern = _one_text(patterns)
    config.locales = _locales(files.site_values("locales"))
    for value in files.values("pagePatterns"):
        _add_filter(config, "pagePatterns", value)
    for value in files.site_values("patterns"):
        _add_filter(config, "patterns", value)


def _is_theme_set_up_elsewhere(files: ConfigFiles, packages: str) -> bool:
    """Whether the project has a theme that can lock pages, and no file of its config says a word of a theme."""
    if not files.files or not _LOCKING_THEME.search(packages):
        return False
    return not any("theme" in f"{file.path.name} {read_text(file.path)}".lower() for file in files.files)


def _vuepress_root(project: Path, packages: str, pages: Path) -> Path:
    """The folder of a `vuepress.config.*`'s pages, which only the command line names."""
    if command := _BUILD_COMMAND.search(packages):
        return Path(os.path.normpath(project / command[1]))
    if os.path.isdir(project / ".vuepress"):
        return project
    for usual in (project / "docs", project / "src"):
        holds_the_pages = pages.is_relative_to(usual) or usual.is_relative_to(pages)
        if holds_the_pages and os.path.isdir(usual):
            return usual
    return pages if project in pages.parents else project


def _vuepress_version(files: ConfigFiles, packages: str) -> Generator:
    if version := _VUEPRESS_VERSION.search(packages):
        return "vuepress2" if int(version[1]) >= 2 else "vuepress1"
    callees = {callee for file in files.files for callee, _ in file.script.arguments}
    if "defineUserConfig" in callees or any(callee.endswith("Theme") for callee in callees):
        return "vuepress2"
    is_data = any(file.path.name in ("config.yml", "config.toml") for file in files.files)
    return "vuepress1" if is_data or files.changes("exports") else "vuepress2"


def _read_mkdocs(files: ConfigFiles, config: SiteConfig) -> None:
    config.root = Path(os.path.normpath(config.root / (files.site_text("docs_dir") or "docs")))
    if any(files.values("global_password")):  # mkdocs-encryptcontent-plugin's.
        config.locks.whole_site = "global_password"
    for setting in ("exclude_docs", "draft_docs"):
        patterns = tuple(re.sub(r"\s+#.*", "", line) for line in files.site_text(setting).splitlines())
        try:
            matcher(patterns)
        except ValueError:
            config.unread.append(setting)
        else:
            config.ignored[setting] = patterns
    for found in files.objects():
        if found.parents == ("plugins", "exclude"):
            _read_exclude_plugin(found, config)


def _read_exclude_plugin(options: Object, config: SiteConfig) -> None:
    """In the globs of mkdocs-exclude, `*` also stands for `/`."""
    regexes = [fnmatch.translate(glob) for glob in _texts(options.members.get("glob"))]
    for regex in _texts(options.members.get("regex")):
        try:
            regexes.append(re.compile(regex).pattern)
        except (re.error, OverflowError, RecursionError):
            config.unread.append("plugins.exclude")
    config.filters.append(RegexFilter("plugins.exclude", tuple(regexes)))


def _read_hexo_or_jekyll(files: ConfigFiles, config: SiteConfig) -> None:
    text = read_text(config.location) if config.unread else ""
    if text and not _MAY_KEEP_PAGES_BACK.search(text):
        config.unread.clear()
    for found in files.objects():
        tag = found.members.get("name")  # hexo-blog-encrypt locks every post that has one of its tags.
        if found.parents == ("encrypt", "tags") and isinstance(tag, str):
            config.locks.tags.append(tag.casefold())
    has_hexo_folder = os.path.isdir(config.root / "source") and not files.site_text("source")
    if files.site_text("source_dir") or has_hexo_folder:
        _read_hexo(files, config)
    else:
        _read_jekyll(files, config)


def _read_hexo(files: ConfigFiles, config: SiteConfig) -> None:
    source = files.site_text("source_dir") or "source"
    for setting in ("exclude", "ignore", "skip_render"):
        globs = _texts(*files.site_values(setting))
        if setting == "skip_render":  # Any file but a post is still published, as it is.
            globs = [glob for glob in globs if glob.startswith("_posts")]
        _add_filter(config, setting, [f"!{source}/{glob}" for glob in globs])


def _read_jekyll(files: ConfigFiles, config: SiteConfig) -> None:
    """Jekyll takes each entry of `exclude` both as a glob, whose `*` also stands for `/`, and as a path's start."""
    source = files.site_text("source")

    def paths(setting: str) -> list[str]:
        entries = _texts(*files.site_values(setting))
        return [re.sub(r"^(?:\.?/)+", "", posixpath.join(source, entry.lstrip("/"))) for entry in entries]

    regexes = [
        fnmatch.translate(f"{path}*" if _is_plain(path) else path) for path in paths("exclude") if path
    ]
    regexes += [fnmatch.translate(f"{path.rstrip('/')}/*") for path in paths("exclude")]
    config.filters.append(RegexFilter("exclude", tuple(regexes), spared=tuple(paths("include"))))


def _is_plain(path: str) -> bool:
    return not re.search(r"[*?\[]", path)


def _add_filter(config: SiteConfig, setting: str, value: Value, prefix: str = "") -> None:
    if not value:
        return
    listed = value if isinstance(value, list) else [value]
    written = [prefix + each for each in listed if isinstance(each, str)]
    patterns = list(filter(is_followed, written))
    if patterns != written or any(isinstance(each, Expression | list) for each in listed):
        config.unread.append(setting)
        # The globs that were not read may want more pages, so only those that leave some out still hold.
        patterns = [pattern for pattern in patterns if pattern.startswith("!")]
    config.filters.append(PageFilter.of(setting, patterns))


def _texts(*values: Value) -> list[str]:
    """The strings of settings that take either one or a list."""
    listed = (each for value in values for each in (value if isinstance(value, list) else [value]))
    return [each for each in listed if isinstance(each, str) and each]


def _one_text(values: list[Value]) -> str | None:
    """A setting's text: empty if it is not set, and None if it cannot be read."""
    if any(isinstance(value, Expression) for value in values):
        return None
    return next((value for value in values if isinstance(value, str)), "")


def _rewrites(values: list[Value]) -> dict[str, str] | None:
    rewrites: dict[str, str] = {}
    for value in filter(None, values):
        if not isinstance(value, Object) or value.unread:
            return None
        for source, target in value.members.items():
            if not isinstance(target, str) or not has_distinct_parameters(source):
                return None
            rewrites[source] = target
    return rewrites


def _locales(values: list[Value]) -> tuple[str, ...] | None:
    """The folders of the site's other languages, such as `zh/`."""
    folders: list[str] = []
    for value in filter(None, values):
        if not isinstance(value, Object) or value.unread:
            return None
        folders += [key[1:] for key in value.members if re.fullmatch("/.+/", key)]
    return tuple(folders)
