"""Tells a newsletter's archive from any other folder of Markdown, for the `add` command."""

import re

from sitehub_core.discovery.folders import MarkdownFolder
from sitehub_core.sources.folder.page import is_index
from sitehub_core.sources.project import read_text

# `issue-12`, `weekly` or `第12期` in a path. A bare number will not do, since chapters have them too.
_ISSUE_PATH = re.compile(r"(?<![a-z])(issue|vol)[\W_]*[0-9]|weekly|newsletter|[周月][刊报]|第.{1,8}期", re.I)
# `# 第 12 期`, `title: 周刊 12` or `issue: 12` on a line of a file.
_ISSUE_TITLE = re.compile(
    r"^(#|title:) .*(第.{1,8}期|(weekly|issue|[周月][刊报])\W{0,3}[0-9])|^issue: *[0-9]", re.I | re.M
)
_MAX_SAMPLED_PAGES = 40
_MAX_CHARS_SEARCHED_FOR_TITLE = 600


def is_newsletter(folder: MarkdownFolder) -> bool:
    """Return whether most of a folder's pages are named or titled as newsletter issues, judging by a sample."""
    paths = sorted(folder.pages)
    step = len(paths) // _MAX_SAMPLED_PAGES + 1
    sample = [path for path in paths[::step] if not _is_front_page(path)]
    issues = [path for path in sample if _looks_like_issue(folder, path)]
    return len(issues) > len(sample) / 2


def _is_front_page(path: str) -> bool:
    return "/" not in path and is_index(path)


def _looks_like_issue(folder: MarkdownFolder, path: str) -> bool:
    if _ISSUE_PATH.search(path):
        return True
    text = read_text(folder.settings["path"] / path)
    return bool(_ISSUE_TITLE.search(text[:_MAX_CHARS_SEARCHED_FOR_TITLE]))
