"""Telling a newsletter's archive from any other folder of Markdown."""

import re

from sitehub_core.discovery.folders import MarkdownFolder
from sitehub_core.sources.folder.page import is_index
from sitehub_core.sources.project import read_text

# A bare number will not do, since chapters have them too.
_IN_NAME = re.compile(r"(?<![a-z])(issue|vol)[\W_]*[0-9]|weekly|newsletter|[周月][刊报]|第.{1,8}期", re.I)
_IN_TITLE = re.compile(
    r"^(#|title:) .*(第.{1,8}期|(weekly|issue|[周月][刊报])\W{0,3}[0-9])|^issue: *[0-9]", re.I | re.M
)
_SAMPLE_PAGES = 40
_TOP_CHARS = 600


def is_newsletter(folder: MarkdownFolder) -> bool:
    """Whether most pages are named or titled as issues."""
    pages = sorted(folder.pages)
    sample = [path for path in pages[:: len(pages) // _SAMPLE_PAGES + 1] if "/" in path or not is_index(path)]
    issues = sum(
        bool(
            _IN_NAME.search(path) or _IN_TITLE.search(read_text(folder.settings["path"] / path)[:_TOP_CHARS])
        )
        for path in sample
    )
    return 2 * issues > len(sample)
