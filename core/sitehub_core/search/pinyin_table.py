"""A script that prints which Chinese characters are pronounced as each syllable of pinyin, as JSON.

`pinyin.py` runs it in a process of its own, because pypinyin's dictionary takes fifty times the memory of this table.
It imports nothing of the project, so that it starts quickly.
"""

import json
import os
from collections import defaultdict

_MAX_READINGS = 2
"""How many of a character's pronunciations are used. Further ones are rare."""
_UNIFIED_IDEOGRAPHS = range(0x4E00, 0xA000)


def _main() -> None:
    os.environ["PYPINYIN_NO_PHRASES"] = "1"  # Single characters are enough.
    from pypinyin import Style, pinyin

    characters_by_syllable: dict[str, str] = defaultdict(str)
    for character in map(chr, _UNIFIED_IDEOGRAPHS):
        for readings in pinyin(character, Style.NORMAL, heteronym=True, errors="ignore"):
            for syllable in readings[:_MAX_READINGS]:
                characters_by_syllable[syllable] += character
    print(json.dumps(characters_by_syllable))


if __name__ == "__main__":
    _main()
