"""Measure how well `kind = "web"` reads real built sites, and print a Markdown table.

    python -m benchmarks.published_sites CASES FOLDER [--half tuning|other] [--misses]

CASES is a JSON list of sites, each with the paths of its articles and selectors for their true body, title and
date. FOLDER holds each site's built pages, in a subfolder named OWNER+REPOSITORY.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin
from zoneinfo import ZoneInfo

import anyio
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core import Item
from sitehub_core.model.source import load_items
from sitehub_web import WebSettings, WebSource

_COLUMN_TITLES = {
    "found": "Articles found",
    "articles": "Items that are articles",
    "kept": "Text kept",
    "own": "Text that is the article's",
    "code": "Code blocks whole",
    "anchors": "Anchors that exist",
    "titles": "Titles",
    "dates": "Dates",
}
"""The title of each measure's column in the table."""
_NOT_PUBLIC = "#hexo-blog-encrypt, meta[name=robots][content*=noindex], meta[http-equiv=refresh]"
"""The elements that mark a page as locked, not to be indexed, or a redirect."""
_SHOWN_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[+-][\d:]+))?|[A-Z][a-z]+ \d+, \d{4}")
"""A date such as `2024-03-01`, `2024-03-01T08:00:00Z` or `March 1, 2024`."""
_SITEMAP_ADDRESS = re.compile(r"(?:<loc>|href=\")(http[^<\"]+)")
_PAGE_ENDING = re.compile(r"(?:/?index)?\.html$|/$")
_MISS_BELOW = 0.95
"""A check in which less than this share was right counts as a miss."""
_MAX_MISSES_SHOWN = 5
_ZONE = ZoneInfo("Asia/Shanghai")
_MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])

SiteCase = Mapping[str, Any]
"""One site's entry in the CASES file."""


class CheckResult(NamedTuple):
    """The result of checking one measure on one page: how much was right, out of how much."""

    measure: str
    right: float
    total: float
    detail: str
    """What to print if the check is a miss."""


async def read_items(root: Path, base_url: str) -> list[Item]:
    """Read a built folder as the hub does, and return its items."""
    source = WebSource(WebSettings(path=root, base_url=base_url))
    try:
        listing = await source.listing()
        items = await load_items(source, list(listing.versions))
    finally:
        await source.aclose()
    return [item for item in items if isinstance(item, Item)]


def check_site(case: SiteCase, root: Path) -> Iterator[CheckResult]:
    """Compare the items that the hub reads from a built site with the site's true articles."""
    items = {_file_name(item.id): item for item in anyio.run(read_items, root, case["base_url"])}
    public_addresses = _public_addresses(root, case["base_url"])
    article_names = set()
    for name in _files_matching(root, case["article"]["path"]):
        page = LexborHTMLParser((root / name).read_text("utf-8", "replace"))
        if _must_stay_out(name, page, case, public_addresses):
            continue  # If the hub serves the page anyway, that counts against "Items that are articles".
        article_names.add(name)
        yield CheckResult("found", name in items, 1, name)
        if name in items and case["body"]:
            yield from _check_article(items[name], page, case)
    for name in items:
        # A standalone page, such as "About", is neither right nor wrong as an item.
        is_standalone = case["standalone"] and re.search(case["standalone"], name)
        if name in article_names or not is_standalone:
            yield CheckResult("articles", name in article_names, 1, name)


def _files_matching(root: Path, pattern: str) -> list[str]:
    names = [file.relative_to(root).as_posix() for file in root.rglob("*") if file.is_file()]
    return sorted(name for name in names if re.search(pattern, name))


def _must_stay_out(name: str, page: LexborHTMLParser, case: SiteCase, public_addresses: set[str]) -> bool:
    """Return whether a file with an article's path is locked, has no body, or is a hidden post."""
    if page.css_first(_NOT_PUBLIC):
        return True
    if not case["body"]:
        return False
    if not page.css_first(case["article"].get("selector", case["body"])):
        return True
    if not public_addresses:
        return False
    path = _normalise_path(name)
    return not any(address.endswith(path) for address in public_addresses)


def _check_article(item: Item, page: LexborHTMLParser, case: SiteCase) -> Iterator[CheckResult]:
    """Compare one item's anchors, title, dates, text and code with the page that the item was read from."""
    body = page.css(case["body"])[0]
    yield _check_anchors(item, page, body)
    title = page.css_first(case["title"]) if case["title"] else None
    if title:
        is_right = _letters(title.text()) == _letters(item.title)
        yield CheckResult("titles", is_right, 1, f"{item.title!r}, not {title.text()!r}")
    true_day = _true_day(page, case["date"])
    if true_day:
        days = [f"{value:%Y-%m-%d}" for value in (item.published_at, item.updated_at) if value]
        yield CheckResult("dates", true_day in days, 1, f"{item.id}: {days}, not {true_day}")

    not_text = "script, style, button, svg"
    if case["body_drop"]:
        not_text += f", {case['body_drop']}"
    for node in body.css(not_text):
        node.decompose(recursive=False)
    rendered = LexborHTMLParser(_MARKDOWN.render(item.content))
    true_pairs = _letter_pairs(body.text())
    served_pairs = _letter_pairs(rendered.text())
    shared_count = (true_pairs & served_pairs).total()
    yield CheckResult("kept", shared_count, true_pairs.total(), item.id)
    yield CheckResult("own", shared_count, served_pairs.total(), item.id)
    yield from _check_code_blocks(item, body, rendered)


def _check_anchors(item: Item, page: LexborHTMLParser, body: LexborNode) -> CheckResult:
    """Check that an item's anchors exist on its page, and that each heading with an id has an anchor."""
    ids = {node.attrs.get("id") or node.attrs.get("name") for node in page.css("[id], a[name]")}
    headings = body.css("h1, h2, h3, h4, h5, h6")
    headings_with_id = [node for node in headings if node.attrs.get("id") and _letters(node.text())]
    anchors = [section.anchor for section in item.sections or () if section.anchor]
    existing = [anchor for anchor in anchors if anchor in ids]
    return CheckResult("anchors", len(existing), max(len(anchors), len(headings_with_id)), item.id)


def _check_code_blocks(item: Item, body: LexborNode, rendered: LexborHTMLParser) -> Iterator[CheckResult]:
    """Check that each code block of a page is whole in the item's rendered Markdown."""
    served_blocks = [_code_lines(code.text()) for code in rendered.css("code")]
    served_characters = ["".join(lines) for lines in served_blocks]
    for block in body.css("pre"):
        for line_break in block.css("br"):
            line_break.replace_with("\n")
        lines = _code_lines(block.text())
        if not lines:
            continue
        # Where each line is an element with no line end, only the characters can be compared.
        has_same_characters = len(lines) == 1 and lines[0] in served_characters
        is_whole = lines in served_blocks or has_same_characters
        yield CheckResult("code", is_whole, 1, f"{item.id}: {lines[0][:40]}")


def _true_day(page: LexborHTMLParser, location: Mapping[str, str] | None) -> str | None:
    """Return the day that a page shows at the case's `selector` and `attribute`, or None if it shows none."""
    if not location:
        return None
    node = page.css_first(location["selector"])
    if not node:
        return None
    text = node.attrs.get(location["attribute"]) if location["attribute"] else node.text()
    match = _SHOWN_DATE.search(text or "")
    if not match:
        return None
    written = match[0]
    is_iso = written[0].isdigit()
    moment = datetime.fromisoformat(written) if is_iso else datetime.strptime(written, "%B %d, %Y")
    if moment.tzinfo:
        moment = moment.astimezone(_ZONE)
    return str(moment.date())


def _public_addresses(root: Path, base_url: str) -> set[str]:
    """Return the addresses that the sitemap lists or that some page links to. Return none if there is no sitemap."""
    sitemap = root / "sitemap.xml"
    if not sitemap.exists():
        return set()
    addresses = set(_SITEMAP_ADDRESS.findall(sitemap.read_text("utf-8")))
    for name in _files_matching(root, r"\.html$"):
        page = LexborHTMLParser((root / name).read_text("utf-8", "replace"))
        links = {link.attrs.sget("href").partition("#")[0] for link in page.css("a[href]")}
        for link in links:
            with suppress(ValueError):
                address = urljoin(base_url + name, link)
                if not _normalise_path(unquote(address)).endswith(_normalise_path(name)):
                    addresses.add(address)
    return {_normalise_path(unquote(address)) for address in addresses}


def _normalise_path(path: str) -> str:
    """Put a path or an address in lower case, and remove its closing `/`, `.html` or `/index.html`."""
    return _PAGE_ENDING.sub("", path.lower().replace("&amp;", "&"))


def _file_name(item_id: str) -> str:
    if item_id.endswith("/"):
        return f"{item_id}index.html"
    return item_id


def _letters(text: str) -> str:
    """Return only the letters and digits of a text."""
    return re.sub(r"[\W_]", "", text)


def _letter_pairs(text: str) -> Counter[tuple[str, str]]:
    """Count each pair of adjacent letters in a text, which lets two texts be compared whatever their markup."""
    return Counter(pairwise(_letters(text)))


def _code_lines(code: str) -> list[str]:
    """Return the lines of some code without any white space, leaving out empty lines."""
    lines = ["".join(line.split()) for line in code.splitlines()]
    return [line for line in lines if line]


def _print_row(name: str, results: list[CheckResult]) -> None:
    right: dict[str, float] = defaultdict(float)
    total: dict[str, float] = defaultdict(float)
    for result in results:
        right[result.measure] += result.right
        total[result.measure] += result.total
    cells = []
    for measure in _COLUMN_TITLES:
        if total[measure]:
            cells.append(f"{right[measure] / total[measure]:.1%}")
        else:
            cells.append("")
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _print_misses(results: list[CheckResult]) -> None:
    misses = defaultdict(list)
    for result in results:
        if result.right < _MISS_BELOW * result.total:
            misses[result.measure].append(result.detail)
    for measure, details in misses.items():
        print(f"    {measure}, {len(details)}: {details[:_MAX_MISSES_SHOWN]}")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--half",
        choices=("tuning", "other"),
        help="measure every second site, starting with the first (tuning) or the second (other)",
    )
    parser.add_argument("--misses", action="store_true", help="print a few of each site's misses")
    return parser.parse_args()


def main() -> None:
    """Measure each site in the CASES file, and print a table row for each site and one for all of them."""
    options = _parse_arguments()
    cases = json.loads(options.cases.read_text("utf-8"))
    if options.half == "tuning":
        cases = cases[0::2]
    elif options.half == "other":
        cases = cases[1::2]
    print(f"| Site | {' | '.join(_COLUMN_TITLES.values())} |")
    print("|---|" + "---|" * len(_COLUMN_TITLES))
    all_results = []
    for case in cases:
        root = options.folder / case["repo"].replace("/", "+") / case["root"]
        results = list(check_site(case, root))
        all_results += results
        _print_row(case["software"], results)
        if options.misses:
            _print_misses(results)
    _print_row("All", all_results)


if __name__ == "__main__":
    main()
