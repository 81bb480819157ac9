"""Interpreting the configuration of each site generator: VitePress, VuePress, MkDocs, Hexo and Jekyll."""

import fnmatch
import os
import posixpath
import re
from pathlib import Path

from sitehub_core.content.anchors import Generator
from sitehub_core.sources.folder.config.files import SCRIPT_SUFFIXES, ConfigFiles
from sitehub_core.sources.folder.config.globs import PageFilter, RegexFilter, is_supported_glob
from sitehub_core.sources.folder.config.locks import read_locks
from sitehub_core.sources.folder.config.model import GeneratorConfig
from sitehub_core.sources.folder.config.package_json import (
    BuildCommand,
    find_pages_folder,
    find_vuepress_version,
    has_locking_theme,
)
from sitehub_core.sources.folder.config.script import ConfigObject, Expression, Value
from sitehub_core.sources.folder.files import gitignore_matcher, join_normalised
from sitehub_core.sources.folder.rewrites import has_distinct_parameters
from sitehub_core.sources.project import read_text

CONFIG_NAMES = (
    ".vitepress",
    ".vuepress",
    *(f"vuepress.config{suffix}" for suffix in SCRIPT_SUFFIXES),
    "mkdocs.yml",
    "mkdocs.yaml",
    "_config.yml",
)
"""The names of the files and folders in which the generators look for a configuration."""

# A mention, in a `_config.yml`, of a setting that can keep pages from visitors.
_WITHHOLDING_SETTING = re.compile(r"encrypt|^[^\w#\n]*+(?:exclude|ignore|skip_render)\b", re.M)
_TRAILING_COMMENT = re.compile(r"\s+#.*")
_LEADING_SLASHES = re.compile(r"^(?:\.?/)+")
_GLOB_CHARACTER = re.compile(r"[*?\[]")
_LOCALE_KEY = re.compile("/.+/")


def read_generator_config(
    files: ConfigFiles, hub_folder: Path, command: BuildCommand | None = None
) -> GeneratorConfig:
    """Work out from a generator's configuration files which pages it publishes, and at what URLs.

    `hub_folder` is the folder that the hub serves. It is taken as the site's root if the files do not tell the root.
    `command` is the script in a `package.json` that named the configuration, if one did.
    """
    location = files.location
    config = GeneratorConfig(location, root=location.parent, unread=list(files.unreadable))
    config.files = frozenset(os.path.realpath(file.path) for file in files.files)
    if command or "vuepress" in location.name:
        _read_vuepress(files, config, hub_folder, command)
    elif location.name == ".vitepress":
        _read_vitepress(files, config, hub_folder)
    elif location.stem == "mkdocs":
        _read_mkdocs(files, config)
    else:
        _read_hexo_or_jekyll(files, config)
    config.unread = list(dict.fromkeys(config.unread + config.locks.unread))
    return config


# VitePress


def _read_vitepress(files: ConfigFiles, config: GeneratorConfig, hub_folder: Path) -> None:
    config.generator = "vitepress"
    config.locks = read_locks(files)
    config.clean_urls = True in files.site_values("cleanUrls")
    config.rewrites = _read_rewrites(files)

    source_folder = _read_src_dir(files)
    if source_folder is not None:
        config.root = join_normalised(config.root, source_folder)
    elif config.root in hub_folder.parents:
        config.root = hub_folder

    for globs in files.values("srcExclude"):
        _add_glob_filter(config, "srcExclude", globs, prefix="!")


def _read_src_dir(files: ConfigFiles) -> str | None:
    """Return VitePress's `srcDir`, the folder of its pages: "" if it is not set, and None if it cannot be read."""
    for file in files.files:
        for owner in file.script.objects:
            if owner.parents:
                continue
            value = owner.members.get("srcDir")
            if isinstance(value, Expression) and value.path:
                return str(file.path.parent / value.path)
    return _read_text_setting(files.site_values("srcDir"))


def _read_rewrites(files: ConfigFiles) -> dict[str, str] | None:
    """Return VitePress's `rewrites`, which map source paths to published paths, or None if they cannot be read."""
    tables = _read_table_setting(files.site_values("rewrites"))
    if tables is None:
        return None
    rewrites: dict[str, str] = {}
    for table in tables:
        for source, target in table.members.items():
            if not isinstance(target, str) or not has_distinct_parameters(source):
                return None
            rewrites[source] = target
    return rewrites


# VuePress


def _read_vuepress(
    files: ConfigFiles, config: GeneratorConfig, hub_folder: Path, command: BuildCommand | None
) -> None:
    project = command.project if command else config.location.parent
    package_text = _read_package_text(project, files)
    if command:
        config.root = command.pages_folder
    elif config.location.name != ".vuepress":
        config.root = _guess_vuepress_root(project, package_text, hub_folder)

    config.generator = _guess_vuepress_version(files, package_text)
    config.locks = read_locks(files)
    if _is_theme_configured_elsewhere(files, package_text):
        config.unread.append("theme")

    permalink_patterns = files.site_values("permalinkPattern") + files.site_values("permalink")
    config.permalink_pattern = _read_text_setting(permalink_patterns)
    config.locales = _read_locales(files)

    for globs in files.values("pagePatterns"):
        _add_glob_filter(config, "pagePatterns", globs)
    for globs in files.site_values("patterns"):
        _add_glob_filter(config, "patterns", globs)


def _read_package_text(project: Path, files: ConfigFiles) -> str:
    """Read the `package.json` files in a project's folder and in its parent, and return their texts joined.

    Both paths are added to the files that are checked for changes.
    """
    text = ""
    for folder in (project, project.parent):
        package_file = folder / "package.json"
        files.watch.add(package_file)
        text += read_text(package_file)
    return text


def _is_theme_configured_elsewhere(files: ConfigFiles, package_text: str) -> bool:
    """Return whether a project depends on a theme with password protection, yet its configuration names no theme."""
    if not files.files or not has_locking_theme(package_text):
        return False
    for file in files.files:
        name_and_text = f"{file.path.name} {read_text(file.path)}"
        if "theme" in name_and_text.lower():
            return False
    return True


def _guess_vuepress_root(project: Path, package_text: str, hub_folder: Path) -> Path:
    """Guess which folder holds the pages of a site that is configured by a `vuepress.config.*` file.

    That file does not say: VuePress is given the folder on its command line.
    """
    named_folder = find_pages_folder(package_text)
    if named_folder:
        return join_normalised(project, named_folder)
    if os.path.isdir(project / ".vuepress"):
        return project
    for usual_folder in (project / "docs", project / "src"):
        overlaps_hub_folder = hub_folder.is_relative_to(usual_folder) or usual_folder.is_relative_to(
            hub_folder
        )
        if overlaps_hub_folder and os.path.isdir(usual_folder):
            return usual_folder
    if project in hub_folder.parents:
        return hub_folder
    return project


def _guess_vuepress_version(files: ConfigFiles, package_text: str) -> Generator:
    """Tell VuePress 1 from VuePress 2, by the `package.json` or else by the style of the configuration."""
    major_version = find_vuepress_version(package_text)
    if major_version is not None:
        return "vuepress2" if major_version >= 2 else "vuepress1"
    for file in files.files:
        for call in file.script.calls:
            if call.function == "defineUserConfig" or call.function.endswith("Theme"):
                return "vuepress2"
    is_yaml_or_toml = any(file.path.name in ("config.yml", "config.toml") for file in files.files)
    is_commonjs = files.is_changed("exports")
    if is_yaml_or_toml or is_commonjs:
        return "vuepress1"
    return "vuepress2"


def _read_locales(files: ConfigFiles) -> tuple[str, ...] | None:
    """Return the folders of a VuePress site's other languages, such as `zh/`, or None if they cannot be read."""
    tables = _read_table_setting(files.site_values("locales"))
    if tables is None:
        return None
    folders: list[str] = []
    for table in tables:
        folders += [key.removeprefix("/") for key in table.members if _LOCALE_KEY.fullmatch(key)]
    return tuple(folders)


# MkDocs


def _read_mkdocs(files: ConfigFiles, config: GeneratorConfig) -> None:
    config.root = join_normalised(config.root, files.site_text("docs_dir") or "docs")
    if any(files.values("global_password")):  # A setting of mkdocs-encryptcontent-plugin.
        config.locks.whole_site = "global_password"

    for setting in ("exclude_docs", "draft_docs"):
        lines = files.site_text(setting).splitlines()
        patterns = tuple(_TRAILING_COMMENT.sub("", line) for line in lines)
        try:
            gitignore_matcher(patterns)
        except ValueError:
            config.unread.append(setting)
        else:
            config.ignore_patterns[setting] = patterns

    for options in files.objects():
        if options.parents == ("plugins", "exclude"):
            _read_exclude_plugin(options, config)


def _read_exclude_plugin(options: ConfigObject, config: GeneratorConfig) -> None:
    """Add a filter for the `glob` and `regex` options of the mkdocs-exclude plugin."""
    # In the plugin's globs `*` also matches `/`, as it does in `fnmatch`.
    regexes = [fnmatch.translate(glob) for glob in _strings_in(options.members.get("glob"))]
    for regex in _strings_in(options.members.get("regex")):
        try:
            re.compile(regex)
        except (re.error, OverflowError, RecursionError):
            config.unread.append("plugins.exclude")
        else:
            regexes.append(regex)
    config.filters.append(RegexFilter("plugins.exclude", tuple(regexes)))


# Hexo and Jekyll


def _read_hexo_or_jekyll(files: ConfigFiles, config: GeneratorConfig) -> None:
    if config.unread:
        # A malformed file stops the site only if it may keep pages from visitors.
        text = read_text(config.location)
        if text and not _WITHHOLDING_SETTING.search(text):
            config.unread.clear()

    for entry in files.objects():
        tag = entry.members.get("name")  # hexo-blog-encrypt locks every post that has one of its tags.
        if entry.parents == ("encrypt", "tags") and isinstance(tag, str):
            config.locks.tags.append(tag.casefold())

    has_hexo_folder = os.path.isdir(config.root / "source") and not files.site_text("source")
    if files.site_text("source_dir") or has_hexo_folder:
        _read_hexo(files, config)
    else:
        _read_jekyll(files, config)


def _read_hexo(files: ConfigFiles, config: GeneratorConfig) -> None:
    source_folder = files.site_text("source_dir") or "source"
    for setting in ("exclude", "ignore", "skip_render"):
        globs = _strings_in(*files.site_values(setting))
        if setting == "skip_render":  # Any file but a post is still published, unrendered.
            globs = [glob for glob in globs if glob.startswith("_posts")]
        _add_glob_filter(config, setting, [f"!{source_folder}/{glob}" for glob in globs])


def _read_jekyll(files: ConfigFiles, config: GeneratorConfig) -> None:
    # Jekyll takes each entry of `exclude` both as a glob, whose `*` also matches `/`, and as the start of a path.
    excluded = _read_jekyll_paths(files, "exclude")
    globs = []
    for path in excluded:
        if _GLOB_CHARACTER.search(path):
            globs.append(path)
        elif path:
            globs.append(f"{path}*")
    globs += [f"{path.rstrip('/')}/*" for path in excluded]

    regexes = tuple(fnmatch.translate(glob) for glob in globs)
    included = tuple(_read_jekyll_paths(files, "include"))
    config.filters.append(RegexFilter("exclude", regexes, spared=included))


def _read_jekyll_paths(files: ConfigFiles, setting: str) -> list[str]:
    """Return the entries of Jekyll's `exclude` or `include`, as paths from the folder of `_config.yml`."""
    source_folder = files.site_text("source")
    paths = []
    for entry in _strings_in(*files.site_values(setting)):
        path = posixpath.join(source_folder, entry.lstrip("/"))
        paths.append(_LEADING_SLASHES.sub("", path))
    return paths


# Settings of any generator


def _add_glob_filter(config: GeneratorConfig, setting: str, globs: Value, prefix: str = "") -> None:
    """Add a filter for a setting that holds one glob or a list of globs. `prefix` is put before each glob."""
    if not globs:
        return
    elements = _as_list(globs)
    written = [prefix + element for element in elements if isinstance(element, str)]
    patterns = [pattern for pattern in written if is_supported_glob(pattern)]
    has_unknown_elements = any(isinstance(element, Expression | list) for element in elements)
    if has_unknown_elements or patterns != written:
        config.unread.append(setting)
        # The globs that were not read may add pages, so only the globs that exclude pages still hold.
        patterns = [pattern for pattern in patterns if pattern.startswith("!")]
    config.filters.append(PageFilter.from_patterns(setting, patterns))


def _as_list(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [value]


def _strings_in(*values: Value) -> list[str]:
    """Return the non-empty strings in the values of a setting that takes either one string or a list."""
    strings = []
    for value in values:
        for element in _as_list(value):
            if element and isinstance(element, str):
                strings.append(element)
    return strings


def _read_text_setting(values: list[Value]) -> str | None:
    """Return the first string among a setting's values: "" if it is not set, and None if any value is computed."""
    if any(isinstance(value, Expression) for value in values):
        return None
    for value in values:
        if isinstance(value, str):
            return value
    return ""


def _read_table_setting(values: list[Value]) -> list[ConfigObject] | None:
    """Return a setting's values if all of them are objects whose keys are all known. Otherwise return None."""
    tables = []
    for value in values:
        if not value:
            continue
        if not isinstance(value, ConfigObject) or value.unread:
            return None
        tables.append(value)
    return tables
