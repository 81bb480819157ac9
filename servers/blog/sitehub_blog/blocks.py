"""WordPress's synced patterns, which a post names in a block's comment and the site fills in."""

import re
from collections.abc import Mapping

_REFERENCE = re.compile(r"<!--\s+wp:(?:core/)?block\s++(?P<settings>(?:(?!/?-->|<!--).)*+)/?-->", re.S)
_REF = re.compile(r'"ref"\s*:\s*"?(\d+)')
_MOST_PATTERNS = 200


def with_patterns(body: str, patterns: Mapping[str, str]) -> str:
    """Fill in the synced patterns. `patterns` has the public ones' bodies, by id."""
    allowance = _MOST_PATTERNS

    def filled(text: str, trail: tuple[str, ...]) -> str:
        def pattern_for(reference: re.Match[str]) -> str:
            nonlocal allowance
            ref = _REF.search(reference["settings"])
            if not ref or ref[1] not in patterns or ref[1] in trail or not allowance:
                return reference[0]
            allowance -= 1
            # The block keeps its settings, which may hide it.
            inside = filled(patterns[ref[1]], (*trail, ref[1]))
            return f"<!-- wp:block {reference['settings']} -->{inside}<!-- /wp:block -->"

        return _REFERENCE.sub(pattern_for, text)

    return filled(body, ()) if patterns else body
