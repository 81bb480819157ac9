"""Splits a line that holds several numbered entries, such as `① 甲 ② 乙`, into one line for each entry."""

import re
import unicodedata
from itertools import pairwise

from sitehub_core.content.markdown_events import blank_out_code
from sitehub_weekly.issue_line import CIRCLED_NUMBERS

_ENTRY_NUMBER = re.compile(
    rf"(?<!\S)[{CIRCLED_NUMBERS}]"  # ② after a space
    rf"|(?<=[；。])[{CIRCLED_NUMBERS}]"  # ② right after a sentence
    r"|(?<!\S)(?P<digits>[0-9]{1,3})、(?= ?\[)"  # 2、 after a space and before a link
)


def split_run_on_entries(body: str) -> str:
    """Put each entry of a line such as `① 甲 ② 乙` on a line of its own, except in code.

    An entry can become a section only if it starts a line. The Markdown still renders as one paragraph.
    """
    lines = body.split("\n")
    if not any(_later_entry_starts(line) for line in lines):
        return body
    for index, prose in enumerate(blank_out_code(body).split("\n")):
        starts = _later_entry_starts(prose)
        if starts:
            line = lines[index]
            entries = [line[start:end].rstrip() for start, end in pairwise([0, *starts, None])]
            lines[index] = "\n".join(entries)
    return "\n".join(lines)


def _later_entry_starts(line: str) -> list[int]:
    """Return the offsets of the entries after the first in a numbered line. Their numbers must count up by one."""
    first = _ENTRY_NUMBER.match(line)
    if not first:
        return []
    starts = []
    expected = _value_of(first) + 1
    for number in _ENTRY_NUMBER.finditer(line, first.end()):
        if _value_of(number) == expected:
            starts.append(number.start())
            expected += 1
    return starts


def _value_of(number: re.Match[str]) -> int:
    if number["digits"]:
        return int(number["digits"])
    return int(unicodedata.numeric(number[0]))
