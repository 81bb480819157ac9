"""Expands WordPress's synced patterns: reusable blocks that a post refers to by id, and the site fills in."""

import re
from collections.abc import Mapping

# A block that refers to a pattern, such as `<!-- wp:block {"ref":12} /-->`.
_PATTERN_BLOCK = re.compile(
    r"""
    <!-- \s+ wp: (?:core/)? block \s++
    (?P<attributes> (?: (?! /?--> | <!-- ) . )*+ )
    /?-->
    """,
    re.DOTALL | re.VERBOSE,
)
_REF_ATTRIBUTE = re.compile(r'"ref"\s*:\s*"?(?P<id>\d+)')
_MAX_EXPANSIONS = 200
"""The most patterns that are expanded in one post. Patterns that include each other could multiply without bound."""


def expand_patterns(body: str, patterns: Mapping[str, str]) -> str:
    """Replace each reference to a synced pattern in a WordPress post with the pattern's content, recursively.

    `patterns` holds the content of the public patterns, by id. A reference to any other is left as it is.
    """
    if not patterns:
        return body
    expansions = 0

    def expand(text: str, enclosing_ids: tuple[str, ...]) -> str:
        return _PATTERN_BLOCK.sub(lambda block: expand_block(block, enclosing_ids), text)

    def expand_block(block: re.Match[str], enclosing_ids: tuple[str, ...]) -> str:
        nonlocal expansions
        ref = _REF_ATTRIBUTE.search(block["attributes"])
        if not ref or ref["id"] not in patterns:
            return block[0]
        pattern_id = ref["id"]
        includes_itself = pattern_id in enclosing_ids
        if includes_itself or expansions >= _MAX_EXPANSIONS:
            return block[0]
        expansions += 1
        content = expand(patterns[pattern_id], (*enclosing_ids, pattern_id))
        # The block keeps its attributes, which may hide it.
        return f"<!-- wp:block {block['attributes']} -->{content}<!-- /wp:block -->"

    return expand(body, ())
