"""Make other people's text safe to print on a terminal."""

import re

# The C0 and C1 controls, Unicode's line and paragraph separators, and the characters that change text direction.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str, *, keep: str = "") -> str:
    """Spell out control characters as JSON does (`\\u001b`), so that they cannot move the cursor or forge a line.

    The characters in `keep` are left as they are.
    """

    def escape(match: re.Match[str]) -> str:
        character = match[0]
        if character in keep:
            return character
        return f"\\u{ord(character):04x}"

    return _CONTROL_CHARACTER.sub(escape, text)
