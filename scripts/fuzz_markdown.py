"""Fuzz the Markdown parsers with atheris (`pip install atheris`).

    python scripts/fuzz_markdown.py TARGET [-max_total_time=60] [other libFuzzer options]

A finding is saved as crash-… or timeout-… in the current folder. Give its path to run it again.
"""

import sys
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["sitehub_core", "sitehub_docs", "sitehub_weekly"]):
    from sitehub_core.content.markdown_blocks import read_blocks
    from sitehub_core.model.items import Item
    from sitehub_core.sources.folder.front_matter import detect_front_matter, split_front_matter
    from sitehub_core.text.dates import find_date, parse_date, to_datetime
    from sitehub_core.text.decoding import decode
    from sitehub_docs import DocsSource
    from sitehub_weekly import WeeklySource

# Coverage cannot guide a fuzzer through a regular expression or a parser in Rust. So each byte above ASCII stands for
# one of these pieces of syntax.
_SYNTAX = (
    "---\n¦+++\n¦\n\n¦title: ¦date: ¦tags: ¦draft: true\n¦permalink: ¦issue: ¦<<: ¦&a ¦*a¦: ¦- ¦1. ¦> ¦# ¦## ¦### "
    "¦**¦```\n¦[甲](https://example.com)¦https://example.com/a¦![¦](¦1、¦2、¦①¦②¦（1）¦链接：¦<!--¦-->¦<script>"
    "¦</script>¦<A>¦<B />¦<div>¦<![¦<a href='¦</a>¦&#¦{#¦:::¦|-|\n¦<!-- @include: ¦<<< ¦page.md¦@[code](¦第¦十¦期"
    "¦本期主题：¦v1.2.0¦2024¦-03¦年¦月¦日¦12:30¦+08:00¦Mar ¦下午¦9999¦：¦。¦²¦٣¦\u3000¦\u2028¦\\ud800¦🚀"
)
_SYNTAX_PIECES = _SYNTAX.split("¦")
_CUT_INTERVAL = 7
_DEFAULT_OPTIONS = ["-max_len=400", "-len_control=0", "-timeout=5", "-rss_limit_mb=1024"]


def as_text(data: bytes) -> str:
    """Turn the fuzzer's bytes into text: ASCII stands for itself, and any other byte for a piece of syntax."""
    pieces = []
    for byte in data:
        if byte < 128:
            pieces.append(chr(byte))
        else:
            pieces.append(_SYNTAX_PIECES[byte % len(_SYNTAX_PIECES)])
    return "".join(pieces)


def fuzz_front_matter(data: bytes) -> None:
    """Check that front matter always gives valid Unicode, and that nothing after `draft: true` undoes it."""
    text = as_text(data)
    front, body = split_front_matter(f"---\n{text}")
    (front.text("title") + "".join(front.labels("tags")) + body).encode()
    draft_front, _ = split_front_matter(f"---\ndraft: true\n{text}")
    assert draft_front.hidden


def fuzz_dates(data: bytes) -> None:
    """Check that every parsed time has a time zone, and can be converted to UTC."""
    text = as_text(data)
    zone = timezone(timedelta(hours=8))
    for found in (parse_date(text, zone), parse_date(data, zone), find_date(text)):
        if found:
            assert not isinstance(found, datetime) or found.tzinfo
            assert to_datetime(found, zone).astimezone(UTC).year > 0


def fuzz_decoding(data: bytes) -> None:
    """Check that any bytes are either refused or decoded to valid Unicode with no carriage returns."""
    detect_front_matter(data)
    try:
        text = decode(data)
    except UnicodeError:
        return
    assert b"\r" not in text.encode()


def fuzz_blocks(data: bytes) -> None:
    """Check that every block of a Markdown text lies within the text, wherever the text is cut."""
    text = as_text(data)
    cuts = range(0, len(text), _CUT_INTERVAL)
    for block in read_blocks(text, cuts):
        assert 0 <= block.start <= block.end <= len(text)


def check_item(item: Item) -> None:
    """Check that an item's sections are in order and start at line starts, and that it has a title and a URL."""
    starts = [section.start for section in item.sections]
    assert starts == sorted(starts)
    assert all(start == 0 or item.content[start - 1] == "\n" for start in starts)
    assert all(section.heading for section in item.sections if section.role == "entry")
    assert item.title.encode()
    assert item.url.isascii()


def page_fuzzer(folder: Path) -> Callable[[bytes], None]:
    """Return a fuzz target that saves its input as a page in `folder`, and loads it as docs and as a newsletter.

    This exercises includes, anchors, changelogs and newsletter entries.
    """
    settings = {"path": folder, "base_url": "https://example.com/"}
    sources = [kind(kind.settings_class(**settings)) for kind in (DocsSource, WeeklySource)]

    def fuzz(data: bytes) -> None:
        (folder / "page.md").write_text(as_text(data), encoding="utf-8")
        for source in sources:
            for item in source._load(["page.md"]):
                if isinstance(item, Item):
                    check_item(item)

    return fuzz


def main() -> None:
    """Run the fuzz target that the command line names."""
    with tempfile.TemporaryDirectory() as folder:
        targets = {
            "front-matter": fuzz_front_matter,
            "dates": fuzz_dates,
            "decoding": fuzz_decoding,
            "blocks": fuzz_blocks,
            "pages": page_fuzzer(Path(folder)),
        }
        if len(sys.argv) < 2 or sys.argv[1] not in targets:
            sys.exit(f"name a target: {', '.join(targets)}")
        program, target, *options = sys.argv
        atheris.Setup([program, *_DEFAULT_OPTIONS, *options], targets[target])
        atheris.Fuzz()


if __name__ == "__main__":
    main()
