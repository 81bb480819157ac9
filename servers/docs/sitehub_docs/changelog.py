"""A changelog's versions as its sections, so that a hit says which release it is in."""

import re
from dataclasses import replace

from sitehub_core.content.reader import Line, tidy
from sitehub_core.model.items import Item, Section
from sitehub_core.sources.folder.page import Page, heading_section

_NAMES = re.compile(
    r"change.?log|changes$|release.?notes|releases$|history$|(?:更新|变更|版本|发布|发行)(?:日志|记录|历史|说明)",
    re.I,
)
_NUMBER = r"v?\d+\.\d+(?:\.[\dx]+){0,2}(?:-[a-z][\w.]*)?"
_PREFIX = r"\W{0,4}(?:(?:version|release|版本)\W{0,2})?"
_DATE = r"\d{4}\D\d\d?\D\d\d?日?"
_UNRELEASED = r"unreleased|未发布"
_HAS_VERSION = re.compile(
    rf"(?:^{_PREFIX}|^\S+[ @]|^{_DATE}\W+)(?:{_NUMBER}|{_UNRELEASED})|^\W*{_DATE}", re.I
)
_ONLY_VERSION = re.compile(rf"{_PREFIX}{_NUMBER}\W{{0,5}}(?:{_DATE}\W{{0,3}})?", re.I)
_VERSION_LEVEL = 2


def as_changelog(item: Item, page: Page) -> Item:
    """The item with a section for each version, if it is a changelog."""
    versions = _versions(page)
    if not versions:
        return item
    starts = {line.start for line in versions}
    top = min((line.level for line in versions if line.kind == "heading"), default=6)
    sections, anchor = [], ""
    for line in page.lines:
        if line.start in starts:
            starts.remove(line.start)
            sections.append(Section(line.start, tidy(line.text), _VERSION_LEVEL, line.anchor or anchor))
        # "Added" and "Fixed" under every version name nothing, so they are part of the version.
        elif line.kind == "heading" and line.text and (line.start < versions[0].start or line.level <= top):
            sections.append(heading_section(line))
            anchor = line.anchor
    titled_by_version = not page.front.text("title") and any(line.text == item.title for line in versions)
    return replace(item, sections=tuple(sections), title=page.name if titled_by_version else item.title)


def _versions(page: Page) -> list[Line]:
    short = [line for line in page.lines if len(line.text) < 100]
    headings = [line for line in short if line.kind == "heading"]
    if not (_NAMES.search(page.name) or _NAMES.search(page.title)):
        # Elsewhere, `1.2 安装` is a numbered section.
        if sum(bool(_ONLY_VERSION.fullmatch(line.text)) for line in headings) < 2:
            return []
        return [line for line in headings if _ONLY_VERSION.match(line.text)]
    return [line for line in headings if _HAS_VERSION.search(line.text)] or [
        line for line in short if line.level <= 1 and _ONLY_VERSION.fullmatch(tidy(line.text))
    ]
