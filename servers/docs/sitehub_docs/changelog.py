"""Dividing a changelog into one section for each version, so that a search hit says which release it is in."""

import re
from dataclasses import replace

from sitehub_core.content.markdown_lines import Line, tidy_line
from sitehub_core.model.items import Item, Section
from sitehub_core.sources.folder.page import MarkdownPage, heading_section

_CHANGELOG_NAME = re.compile(
    r"change.?log|changes$|release.?notes|releases$|history$|(?:更新|变更|版本|发布|发行)(?:日志|记录|历史|说明)",
    re.I,
)
_NUMBER = r"v?\d+\.\d+(?:\.[\dx]+){0,2}(?:-[a-z][\w.]*)?"  # `1.2`, `v1.2.x`, `2.0.0-rc.1`
_PREFIX = r"\W{0,4}(?:(?:version|release|版本)\W{0,2})?"  # `[`, `Version `
_DATE = r"\d{4}\D\d\d?\D\d\d?日?"  # `2024-03-05`, `2024年3月5日`
_UNRELEASED = r"unreleased|未发布"
# A heading that starts with a release: `[1.2.0] Fixes`, `core@1.2.0`, `Unreleased`, `2024-03-05`.
_STARTS_WITH_RELEASE = re.compile(
    rf"(?:^{_PREFIX}|^\S+[ @]|^{_DATE}\W+)(?:{_NUMBER}|{_UNRELEASED})|^\W*{_DATE}", re.I
)
# A version number and at most a date: `v1.2.0 (2024-03-05)`.
_VERSION_AND_DATE = re.compile(rf"{_PREFIX}{_NUMBER}\W{{0,5}}(?:{_DATE}\W{{0,3}})?", re.I)

_VERSION_SECTION_LEVEL = 2
_DEEPEST_HEADING_LEVEL = 6
_MAX_VERSION_LINE_CHARS = 99
_MIN_VERSION_HEADINGS = 2
"""A page not named as a changelog still counts as one if this many of its headings are just a version number."""


def section_by_version(item: Item, page: MarkdownPage) -> Item:
    """Return a changelog's item with one section for each version. Return any other page's item unchanged."""
    version_lines = _find_version_lines(page)
    if not version_lines:
        return item
    title = item.title
    # If a changelog has no title of its own, its first heading is a version, which does not name the page.
    is_titled_by_version = any(line.text == item.title for line in version_lines)
    if is_titled_by_version and not page.front.text("title"):
        title = page.name
    return replace(item, title=title, sections=_build_sections(page, version_lines))


def _build_sections(page: MarkdownPage, version_lines: list[Line]) -> tuple[Section, ...]:
    """Return a changelog's sections: one for each version, and one for each heading that is not inside a version."""
    version_starts = {line.start for line in version_lines}
    first_version_start = version_lines[0].start
    heading_levels = [line.level for line in version_lines if line.kind == "heading"]
    version_level = min(heading_levels, default=_DEEPEST_HEADING_LEVEL)

    sections = []
    last_anchor = ""  # A version that is not a heading has no anchor, so it links to the heading above it.
    for line in page.lines:
        if line.start in version_starts:
            version_starts.remove(line.start)
            anchor = line.anchor or last_anchor
            sections.append(Section(line.start, tidy_line(line.text), _VERSION_SECTION_LEVEL, anchor))
            continue
        if line.kind != "heading" or not line.text:
            continue
        # "Added" and "Fixed" repeat under every version, so they stay part of the version's section.
        is_inside_version = line.start >= first_version_start and line.level > version_level
        if not is_inside_version:
            sections.append(heading_section(line))
            last_anchor = line.anchor
    return tuple(sections)


def _find_version_lines(page: MarkdownPage) -> list[Line]:
    """Return the lines with which the versions in a changelog begin, or none if the page is not a changelog."""
    short_lines = [line for line in page.lines if len(line.text) <= _MAX_VERSION_LINE_CHARS]
    headings = [line for line in short_lines if line.kind == "heading"]

    is_named_as_changelog = _CHANGELOG_NAME.search(page.name) or _CHANGELOG_NAME.search(page.title)
    if not is_named_as_changelog:
        # On an ordinary page, `1.2 安装` is a numbered section.
        bare_versions = [line for line in headings if _VERSION_AND_DATE.fullmatch(line.text)]
        if len(bare_versions) < _MIN_VERSION_HEADINGS:
            return []
        return [line for line in headings if _VERSION_AND_DATE.match(line.text)]

    version_headings = [line for line in headings if _STARTS_WITH_RELEASE.search(line.text)]
    if version_headings:
        return version_headings
    # Some changelogs write each version as a paragraph or as a top-level list item.
    top_level_lines = [line for line in short_lines if line.level <= 1]
    return [line for line in top_level_lines if _VERSION_AND_DATE.fullmatch(tidy_line(line.text))]
