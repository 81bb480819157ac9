"""Hostile files, read by a process that dies if it uses too much memory or processor time."""

import json
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs limits that the kernel enforces"),
    pytest.mark.slow,
]

MAX_DOCUMENT_BYTES = 20 * 2**20
READER = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import anyio
from sitehub_core.content.markdown_blocks import read_blocks as blocks
from sitehub_core.model.source import load_items
from sitehub_weekly import WeeklySource

async def main():
    source = WeeklySource(WeeklySource.settings_class(path=sys.argv[1]))
    notes = {}
    for item in await load_items(source, list((await source.listing()).versions)):
        blocks(getattr(item, "content", ""), [each.start for each in getattr(item, "sections", ())])
        notes[item.id] = getattr(item, "reason", None) or " ".join(item.warnings)
    print(json.dumps(notes))

anyio.run(main)
"""


def test_hostile_files_are_refused_or_read_within_bounds(weekly):
    aliases = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    cases = {
        "aliases.md": (f"---\n{aliases}tags: *a30\ntitle: *a30\nloop: &l [*l]\n---\n甲", ""),
        "deep-yaml.md": (f"---\ntags: {'[' * 60_000}\n---\n甲", "not valid YAML"),
        "nested.md": (f"---\ntags: {'[' * 50}{']' * 50}\n---\n甲", "nested too deeply"),
        "deep-toml.md": (f"+++\na = {'[' * 900}\n+++\n甲", "not valid YAML"),
        "long-head.md": ("---\n" + "a: b\n" * 200_000 + "---\n甲", "over 64 KB"),
        "deep-quotes.md": (">" * 500_000 + "甲", "nested over 100 deep"),
        "deep-lists.md": ("- " * 500_000 + "甲", "nested over 100 deep"),
        "brackets.md": ("[" * 10_000_000, "characters of markup"),
        "huge.md": ("a" * (MAX_DOCUMENT_BYTES + 1), "over 20 MB"),
        "open-tags.md": ("<div " * 100_000, ""),
        "open-comments.md": ("<!--" * 100_000, ""),
        "long-entry.md": ("1、" + "甲\n" * 50_000, ""),
        "addresses.md": ("## 甲\n\n" + "乙\nhttps://example.com/a\n" * 20_000, ""),
        "containers.md": ("::: tip 甲\n01 [乙](a)\n:::\n" * 20_000, ""),
        "footnotes.md": ("".join(f"[^{n}]: 甲[^{n + 1}]\n" for n in range(50_000)), ""),
        "open-styles.md": ("<style> 甲\n" * 50_000, ""),
        "include-bomb.md": ("<!-- @include: 0.snippet.md -->", "too many, too large or too deep"),
    }
    weekly.write({name: text for name, (text, _) in cases.items()})
    weekly.write(
        {f"{n}.snippet.md": "甲" * 1000 + f"<!-- @include: {n + 1}.snippet.md -->" * 50 for n in range(9)}
    )
    weekly.write({"huge-draft.md": "---\ndraft: true\n---\n" + "a" * MAX_DOCUMENT_BYTES})
    reader = subprocess.run([sys.executable, "-c", READER, weekly.root], capture_output=True, text=True)
    assert reader.returncode == 0, reader.stderr
    notes = json.loads(reader.stdout)
    assert notes.keys() == cases.keys()
    assert {name: notes[name] for name, (_, note) in cases.items() if note not in notes[name]} == {}
