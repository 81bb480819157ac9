"""The free parts of a paid post."""

import re

from sitehub_core.content.edits import Edit, edited, merged
from sitehub_core.content.tags import find_tags


def with_plain_previews(body: str, name: str) -> str:
    """Drop the tags of that name which a forum would not pair: each `[name]` ends at the first `[/name]` after it.

    Unbalanced tags are otherwise given their widest reading, which is safe only for tags that hide.
    """
    paired: set[int] = set()
    opening = None
    for found in re.finditer(rf"\[(/?){re.escape(name)}\]", body, re.I | re.A):
        if not found[1]:
            opening = opening or found
        elif opening:
            paired.update((opening.end(), found.end()))
            opening = None
    strays = [tag for tag in find_tags(body, ["["]) if tag.name == name and tag.end not in paired]
    return edited(body, merged(Edit(tag.start, tag.end, " ") for tag in strays))
