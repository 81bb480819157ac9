"""Measures how well `kind = "web"` reads real built sites, and prints a Markdown table.

    python -m benchmarks.published_sites CASES FOLDER [--half tuning|other] [--misses]

CASES is a JSON list of sites, each with the paths of its articles and selectors for their true body, title and
date. FOLDER holds each site's built pages, in a subfolder named OWNER+REPOSITORY.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import anyio
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core import Item
from sitehub_core.model.source import load_items
from sitehub_web import WebSettings, WebSource

_MEASURES = ("found", "articles", "kept", "own", "code", "anchors", "titles", "dates")
_NAMES = (
    "Articles found | Items that are articles | Text kept | Text that is the article's | Code blocks whole"
    " | Anchors that exist | Titles | Dates"
)
_LOCKED = "#hexo-blog-encrypt, meta[name=robots][content*=noindex], meta[http-equiv=refresh]"
_ZONE = ZoneInfo("Asia/Shanghai")
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])

Mark = tuple[str, float, float, str]
"""A measure, how much was right, out of how much, and what to print if that is not all."""


async def read(root: Path, base_url: str) -> list[Item]:
    source = WebSource(WebSettings(path=root, base_url=base_url))
    try:
        return [
            item
            for item in await load_items(source, list((await source.listing()).versions))
            if isinstance(item, Item)
        ]
    finally:
        await source.aclose()


def marks(case: Mapping[str, Any], root: Path) -> Iterator[Mark]:
    items = {_file_of(item.id): item for item in anyio.run(read, root, case["base_url"])}
    files = [file.relative_to(root).as_posix() for file in root.rglob("*") if file.is_file()]
    listed = _listed(root)
    articles = {name for name in files if re.search(case["article"]["path"], name)}
    for name in sorted(articles):
        page = LexborHTMLParser((root / name).read_text("utf-8", "replace"))
        is_omitted = listed and case["body"] and not any(address.endswith(_plain(name)) for address in listed)
        body = page.css_first(case["body"]) if case["body"] else None
        if page.css_first(_LOCKED) or is_omitted or (case["body"] and not body):
            articles.remove(name)  # It must stay out, and counts against the items if it does not.
            continue
        yield "found", name in items, 1, name
        if name in items and body:
            yield from _compared(items[name], page, body, case)
    for name in items:
        if name in articles or not (case["standalone"] and re.search(case["standalone"], name)):
            yield "articles", name in articles, 1, name


def _compared(
    item: Item, page: LexborHTMLParser, body: LexborNode, case: Mapping[str, Any]
) -> Iterator[Mark]:
    ids = {node.attrs.get("id") or node.attrs.get("name") for node in page.css("[id], a[name]")}
    with_id = len([h for h in body.css("h1, h2, h3, h4, h5, h6") if h.attrs.get("id") and _letters(h.text())])
    anchors = [section.anchor for section in item.sections or () if section.anchor]
    yield "anchors", sum(anchor in ids for anchor in anchors), max(len(anchors), with_id), item.id
    if title := page.css_first(case["title"]):
        yield (
            "titles",
            _letters(title.text()) == _letters(item.title),
            1,
            f"{item.title!r}, not {title.text()!r}",
        )
    if day := _true_day(page, case["date"]):
        got = [str(value)[:10] for value in (item.published_at, item.updated_at) if value]
        yield "dates", day in got, 1, f"{item.id}: {got}, not {day}"
    for node in body.css(", ".join(filter(None, ["script, style, button, svg", case["body_drop"]]))):
        node.decompose(recursive=False)
    rendered = LexborHTMLParser(_MARKDOWN.render(item.content))
    true, served = _pairs(body.text()), _pairs(rendered.text())
    shared = (true & served).total()
    yield "kept", shared, true.total(), item.id
    yield "own", shared, served.total(), item.id
    served_code = [_lines(code.text()) for code in rendered.css("code")]
    for pre in body.css("pre"):
        for line_break in pre.css("br"):
            line_break.replace_with("\n")
        if lines := _lines(pre.text()):
            # Where each line is an element with no line end, only the characters can be compared.
            is_whole = lines in served_code or (len(lines) == 1 and lines[0] in map("".join, served_code))
            yield "code", is_whole, 1, f"{item.id}: {lines[0][:40]}"


def _true_day(page: LexborHTMLParser, where: Mapping[str, str] | None) -> str | None:
    if not where or not (node := page.css_first(where["selector"])):
        return None
    text = node.attrs.get(where["attribute"]) or "" if where["attribute"] else node.text()
    if not (found := re.search(r"\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-][\d:]+))?|[A-Z][a-z]+ \d+, \d{4}", text)):
        return None
    is_iso = found[0][0].isdigit()
    moment = datetime.fromisoformat(found[0]) if is_iso else datetime.strptime(found[0], "%B %d, %Y")
    return str((moment.astimezone(_ZONE) if moment.tzinfo else moment).date())


def _listed(root: Path) -> set[str]:
    text = "".join(file.read_text("utf-8") for file in root.glob("sitemap.xml"))
    return {_plain(unquote(address)) for address in re.findall(r"(?:<loc>|href=\")(http[^<\"]+)", text)}


def _plain(path: str) -> str:
    return re.sub(r"(?:/?index)?\.html$|/$", "", path.lower().replace("&amp;", "&"))


def _file_of(item_id: str) -> str:
    return f"{item_id}index.html" if item_id.endswith("/") else item_id


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def _pairs(text: str) -> Counter[str]:
    letters = _letters(text)
    return Counter(map(str.__add__, letters, letters[1:]))


def _lines(code: str) -> list[str]:
    return [line for line in ("".join(line.split()) for line in code.splitlines()) if line]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--half", choices=("tuning", "other"), help="every other site, from the first or second"
    )
    parser.add_argument("--misses", action="store_true", help="print a few of each site's misses")
    options = parser.parse_args()
    cases = json.loads(options.cases.read_text("utf-8"))
    cases = cases[options.half == "other" :: 2] if options.half else cases
    print(f"| Site | {_NAMES} |\n|---|{'---|' * len(_MEASURES)}")
    everything: list[Mark] = []
    for case in cases:
        found = list(marks(case, options.folder / case["repo"].replace("/", "+") / case["root"]))
        everything += found
        _print_row(case["software"], found)
        misses = defaultdict(list)
        for measure, right, whole, what in found if options.misses else ():
            if right < 0.95 * whole:
                misses[measure].append(what)
        for measure, missed in misses.items():
            print(f"    {measure}, {len(missed)}: {missed[:5]}")
    _print_row("All", everything)


def _print_row(name: str, found: list[Mark]) -> None:
    cells = []
    for measure in _MEASURES:
        right, whole = (sum(mark[at] for mark in found if mark[0] == measure) for at in (1, 2))
        cells.append(f"{right / whole:.1%}" if whole else "")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
