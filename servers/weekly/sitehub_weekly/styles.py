"""The ways of writing entries, as a table that says which lines under a heading begin one."""

from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

from sitehub_weekly.shapes import ShapedLine

Lines = Sequence[ShapedLine]
Entry = Lines
Indexes = list[int]

# More text than this for one address is an essay that cites it.
_MOST_LINES = 6


def split_entries(lines: Lines) -> list[Entry]:
    """One style holds under a heading: numbers, or else the one that starts first and repeats."""
    found = []
    for could_begin, choose in _STYLES:
        candidates = [at for at, line in enumerate(lines) if could_begin(line)]
        starts = choose(lines, candidates) if candidates else []
        if starts and choose is _numbered_alike:
            return _split(lines, starts)
        if starts:
            found.append(starts)
    return _split(lines, min(found, key=lambda starts: (len(starts) < 2, starts[0]), default=[]))


def urls_in(lines: Lines) -> list[str]:
    return [url for line in lines for url in line.urls]


def is_numbered_paragraph(line: ShapedLine) -> bool:
    # With no blank line before it, the parser counts a numbered line into the list or quote above.
    is_run_in = line.kind == "text" and bool(line.links) and not line.opens_block
    return line.is_numbered and (line.is_paragraph or is_run_in)


def _split(lines: Lines, starts: Indexes) -> list[Entry]:
    return [lines[start:end] for start, end in pairwise([*starts, None])]


def _numbered_alike(lines: Lines, found: Indexes) -> Indexes:
    has_links = any(lines[at].links for at in found)
    if not has_links and any(line.starts_with_link for line in lines[: found[0]]):
        return []  # These number the points of an entry that is written in another style.
    numbering = lines[found[0]].numbering
    if numbering == "chinese":
        found = [at for at, line in enumerate(lines) if line.kind == "text"]
    return [at for at in found if lines[at].numbering == numbering]


def _bold_titles(lines: Lines, found: Indexes) -> Indexes:
    def is_title(line: ShapedLine, *below: ShapedLine) -> bool:
        is_over_address = any(each.is_address for each in below)
        return line.is_all_bold or line.starts_with_link or line.ends_in_address or is_over_address

    starts = [at for at in found if is_title(*lines[at : at + 2])]
    return [at for at, entry in zip(starts, _split(lines, starts), strict=True) if urls_in(entry)]


def _linked_items(lines: Lines, found: Indexes) -> Indexes:
    top = [at for at in found if lines[at].level <= 1 and not lines[at].is_address]
    entries = _split(lines, top)
    items = [[first, *(line for line in rest if line.level)] for first, *rest in entries]
    for item in items:
        inner_links = sum(line.kind == "item" and line.starts_with_link for line in item)
        if inner_links > 1 and not item[0].links:  # It only names the list inside it.
            return [at for at in found if lines[at].urls]
    if 2 * sum(bool(urls_in(item)) for item in items) >= len(top):
        return top
    # Addresses may be typed without an indent. After only a few items, they follow lists of points.
    addressed = [bool(urls_in(entry)) for entry in entries]
    return top if len(top) > 1 and 2 * sum(addressed) + addressed[0] > len(top) else []


def _unquoted_first(lines: Lines, found: Indexes) -> Indexes:
    return [at for at in found if not lines[at].quoted] or found


def _one_link_each(lines: Lines, found: Indexes) -> Indexes:
    containers = [list(run) for _, run in groupby(found, lambda at: lines[at].container)]
    most_links = max(len({url for at in run for url in lines[at].urls}) for run in containers)
    return [run[0] for run in containers] if len(containers) > 1 and most_links == 1 else []


def _around_addresses(lines: Lines, found: Indexes) -> Indexes:
    """An address may stand above, amid or below its text. Nothing, if a text could belong to either of two."""
    bare = {at for at in found if lines[at].address and not lines[at].names_address}
    addresses, texts, tail = _cut(lines, bare)
    if len(addresses) < 2:
        # A named link usually starts its entry. It ends it if each has text above, and the last none below.
        named = {at for at in found if lines[at].names_address or lines[at].is_only_a_link}
        addresses, texts, tail = _cut(lines, named)
        is_below = all(text and text[0] < at for text, at in zip(texts, addresses, strict=True))
        if len(addresses) < 2 or tail or not is_below or _leads_in(lines, texts[0]):
            return []
    if any(lines[at].starts_with_link for text in texts for at in text):
        return []
    if tail and all(texts[1:]) and (not texts[0] or _leads_in(lines, texts[0])):
        return addresses
    if not all(texts):
        return []
    starts = _plain_titles(lines, texts, tail)
    is_closed = not tail or texts[1:] == [[at] for at in addresses[1:]]
    longest = max(map(len, texts[1:]))
    if not starts and is_closed and longest <= _MOST_LINES and (len(texts[0]) > 1 or longest == 1):
        # What makes the first text longer than the others introduces them.
        starts = [text[-longest:][0] for text in texts]
    return starts if all(lines[at].is_unlisted for at in starts) else []


def _cut(lines: Lines, found: set[int]) -> tuple[Indexes, list[Indexes], Indexes]:
    """The addresses, the text that leads up to each, and the text after the last."""
    addresses: Indexes = []
    texts: list[Indexes] = [[]]
    for at, line in enumerate(lines):
        if line.kind == "rule" or (at and line.adds_address(lines[at - 1])):
            continue
        if at not in found or (line.ends_in_address and not line.is_address):
            texts[-1].append(at)
        if at in found:
            addresses.append(at)
            texts.append([])
    tail = texts.pop()
    return addresses, texts, [] if tail and lines[tail[0]].is_sign_off() else tail


def _leads_in(lines: Lines, text: Indexes) -> bool:
    return len(text) == 1 and lines[text[0]].text.endswith(("：", ":"))


def _plain_titles(lines: Lines, texts: list[Indexes], tail: Indexes) -> Indexes:
    titles = [[at for at in text if lines[at].is_title] for text in texts]
    if not all(titles):
        return []
    starts = [each[-1] for each in titles]
    if any(len(each) > 1 for each in titles[1:]):  # Comments with no full stop look like titles.
        if not tail or len(titles[0]) > 1 or starts != [text[-1] for text in texts]:
            return []
    elif tail and lines[tail[0]].is_title and starts[1:] == [text[0] for text in texts[1:]]:
        return []  # A title follows every address, so it may be that address's.
    for text in (*texts[1:], tail):
        for at in text[1:-1]:  # A title between two sentences begins an entry that has no address.
            if lines[at].is_title and not (lines[at - 1].is_title or lines[at + 1].is_title):
                starts.append(at)
    return sorted(set(starts))


# For each style: the lines that could begin an entry, and the rule that chooses among them.
_STYLES: tuple[tuple[Callable[[ShapedLine], object], Callable[[Lines, Indexes], Indexes]], ...] = (
    (is_numbered_paragraph, _numbered_alike),
    (lambda line: line.is_paragraph and line.starts_bold and not line.is_address, _bold_titles),
    (lambda line: line.is_listed, _linked_items),
    (lambda line: line.is_unlisted and line.own_url, _unquoted_first),
    (lambda line: line.container, _one_link_each),
    (lambda line: line.urls, _around_addresses),
)
