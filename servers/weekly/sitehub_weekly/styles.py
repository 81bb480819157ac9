"""Splits the lines under one heading of a newsletter issue into entries, by the style in which they are written.

Each style, such as numbered paragraphs or bold titles, has a function that returns the indexes of the lines at which
its entries start. The function returns no indexes if the lines are not written in that style.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from sitehub_weekly.issue_line import IssueLine

Lines = Sequence[IssueLine]
EntryLines = Sequence[IssueLine]
"""The lines of one entry, which is one recommendation in an issue. There is at least one line."""
Indexes = list[int]

# More text than this for one address is an essay that cites the address.
_MAX_LINES_PER_ADDRESS = 6


def split_entries(lines: Lines) -> list[EntryLines]:
    """Split the lines under one heading into entries (recommendations). Lines before the first entry are left out.

    Several styles of writing entries are tried, such as numbered lines and bold titles, and only one is used. Numbered
    lines always win. Otherwise a style that finds several entries beats a style that finds one. Among the styles left,
    the one whose first entry comes earliest wins.
    """
    numbered_starts = _numbered_starts(lines)
    if numbered_starts:
        return _split_at(lines, numbered_starts)

    styles = (_bold_title_starts, _list_item_starts, _titled_link_starts, _container_starts, _address_starts)
    candidates = []
    for find_starts in styles:
        starts = find_starts(lines)
        if starts:
            candidates.append(starts)
    if not candidates:
        return []
    repeating = [starts for starts in candidates if len(starts) > 1]
    earliest = min(repeating or candidates, key=lambda starts: starts[0])
    return _split_at(lines, earliest)


def urls_in(lines: Lines) -> list[str]:
    """Return the http and https links of some lines, in order."""
    urls = []
    for line in lines:
        urls += line.urls
    return urls


def is_numbered_paragraph(line: IssueLine) -> bool:
    """Return whether a line starts with an entry's number, and was not written as part of a list or quote."""
    if not line.is_numbered:
        return False
    # With no blank line before it, the parser counts a numbered line into the list or quote above.
    continues_block_above = line.kind == "text" and not line.opens_block
    return line.is_paragraph or (continues_block_above and bool(line.links))


def _split_at(lines: Lines, starts: Indexes) -> list[EntryLines]:
    return [lines[start:end] for start, end in pairwise([*starts, None])]


def _numbered_starts(lines: Lines) -> Indexes:
    """Find entries written as `1、标题`. Only lines that are numbered in the same way as the first one count."""
    numbered = [index for index, line in enumerate(lines) if is_numbered_paragraph(line)]
    if not numbered:
        return []
    first = numbered[0]
    has_links = any(lines[index].links for index in numbered)
    follows_linked_title = any(line.starts_with_link for line in lines[:first])
    if follows_linked_title and not has_links:
        return []  # These lines number the points of an entry that is written in another style.
    number_style = lines[first].number_style
    # Once `一、` has numbered a link, lines such as `二、标题` count without one.
    if number_style == "chinese":
        numbered = [index for index, line in enumerate(lines) if line.kind == "text"]
    return [index for index in numbered if lines[index].number_style == number_style]


def _bold_title_starts(lines: Lines) -> Indexes:
    """Find entries that start with a bold title, and have a link on that line or below it."""
    titles = [index for index in range(len(lines)) if _is_bold_title(lines, index)]
    entries = _split_at(lines, titles)
    return [index for index, entry in zip(titles, entries, strict=True) if urls_in(entry)]


def _is_bold_title(lines: Lines, index: int) -> bool:
    """Return whether a line starts with bold text that is a title, and not just emphasis in a sentence."""
    line = lines[index]
    if not line.is_paragraph or not line.starts_bold or line.is_address:
        return False
    if line.is_all_bold or line.starts_with_link or line.ends_in_address:
        return True
    return index + 1 < len(lines) and lines[index + 1].is_address


def _list_item_starts(lines: Lines) -> Indexes:
    """Find entries written as list items or table rows, of which about half or more must have a link."""
    listed = [index for index, line in enumerate(lines) if line.is_listed]
    top_level = [index for index in listed if _is_top_level_item(lines[index])]
    entries = _split_at(lines, top_level)
    items = [_without_unindented_lines(entry) for entry in entries]

    if any(_only_names_inner_list(item) for item in items):
        return [index for index in listed if lines[index].urls]
    linked_items = [item for item in items if urls_in(item)]
    if len(linked_items) >= len(items) / 2:
        return top_level

    # An item's address may be typed below it without an indent. But if only a few items have one, these are lists
    # of points, each followed by its address. Such a list has no address after its first item, which breaks a tie.
    if len(entries) < 2:
        return []
    linked_entries = [entry for entry in entries if urls_in(entry)]
    half = len(entries) / 2
    wins_tie = len(linked_entries) == half and urls_in(entries[0])
    if len(linked_entries) > half or wins_tie:
        return top_level
    return []


def _is_top_level_item(line: IssueLine) -> bool:
    return line.level <= 1 and not line.is_address


def _without_unindented_lines(entry: EntryLines) -> Lines:
    """Return the lines of a list entry that are inside its list item, without the paragraphs that follow the item."""
    indented = [line for line in entry[1:] if line.level]
    return [entry[0], *indented]


def _only_names_inner_list(item: Lines) -> bool:
    """Return whether a list item has no link itself, and only heads a nested list of links."""
    if item[0].links:
        return False
    linked_inner_items = [line for line in item if line.kind == "item" and line.starts_with_link]
    return len(linked_inner_items) > 1


def _titled_link_starts(lines: Lines) -> Indexes:
    """Find entries written as `[标题](…)：点评` or `标题：https://…`. Quoted lines count only if all are quoted."""
    titled = [index for index, line in enumerate(lines) if line.is_unlisted and line.own_url]
    unquoted = [index for index in titled if not lines[index].quoted]
    return unquoted or titled


def _container_starts(lines: Lines) -> Indexes:
    """Find entries written as `:::` containers. There must be several, and none may link to more than one URL."""
    contained = [index for index, line in enumerate(lines) if line.container]
    starts = []
    url_counts = []
    for _, group in groupby(contained, key=lambda index: lines[index].container):
        indexes = list(group)
        urls = set(urls_in([lines[index] for index in indexes]))
        starts.append(indexes[0])
        url_counts.append(len(urls))
    if len(starts) > 1 and max(url_counts) == 1:
        return starts
    return []


@dataclass(frozen=True, slots=True)
class _AddressLayout:
    """The lines under a heading, divided into *addresses* and the runs of text between them.

    An address is a line that gives an entry's link, such as a bare URL. Each line is represented by its index.
    """

    addresses: Indexes
    texts: list[Indexes]
    """For each address line, the text lines since the previous one. A line like `点评 https://…` counts as both."""
    tail: Indexes
    """The lines after the last address, unless they are the issue's sign-off."""


def _address_starts(lines: Lines) -> Indexes:
    """Find entries that are each a bare URL or a "read more" link, with plain text above, around or below it.

    Finds none if some text could belong to either the link above it or the link below it.
    """
    layout = _find_address_layout(lines)
    if not layout:
        return []
    for text in layout.texts:
        if any(lines[index].starts_with_link for index in text):
            return []
    if _has_texts_below_addresses(lines, layout):
        return layout.addresses
    if not all(layout.texts):
        return []
    starts = _plain_title_starts(lines, layout) or _comment_starts(layout)
    if all(lines[index].is_unlisted for index in starts):
        return starts
    return []


def _find_address_layout(lines: Lines) -> _AddressLayout | None:
    """Divide lines into those that give an entry's link and the text between them. None if under two give a link.

    Bare URLs and "read more" links are tried as the dividers first. Failing that, links with a name, such as
    `名称：https://…`, are used if each one ends its entry.
    """
    linked = [index for index, line in enumerate(lines) if line.urls]
    if len(linked) < 2:
        return None
    unnamed = {index for index in linked if lines[index].address and not lines[index].names_address}
    layout = _divide_at(lines, unnamed)
    if len(layout.addresses) > 1:
        return layout

    # A named link usually starts its entry. It ends the entry if each has text above, and the last has none below.
    named = {index for index in linked if lines[index].names_address or lines[index].is_only_a_link}
    layout = _divide_at(lines, named)
    if len(layout.addresses) < 2 or layout.tail or _is_lead_in(lines, layout.texts[0]):
        return None
    for text, address in zip(layout.texts, layout.addresses, strict=True):
        has_text_above = text and text[0] < address
        if not has_text_above:
            return None
    return layout


def _divide_at(lines: Lines, address_indexes: set[int]) -> _AddressLayout:
    """Divide lines into the link lines at `address_indexes` and the runs of text between them.

    Horizontal rules are skipped, and so are lines that only supplement the link above, such as an access code.
    """
    addresses = []
    texts = []
    text: Indexes = []
    for index, line in enumerate(lines):
        is_supplement = index > 0 and line.supplements_address(lines[index - 1])
        if line.kind == "rule" or is_supplement:
            continue
        if index not in address_indexes:
            text.append(index)
            continue
        has_comment_before_address = line.ends_in_address and not line.is_address
        if has_comment_before_address:
            text.append(index)
        addresses.append(index)
        texts.append(text)
        text = []
    if text and lines[text[0]].is_sign_off():
        text = []
    return _AddressLayout(addresses, texts, tail=text)


def _has_texts_below_addresses(lines: Lines, layout: _AddressLayout) -> bool:
    """Return whether each entry starts with its link line and has its text below.

    The only text allowed above the first link is a lead-in, which is one line that ends in a colon.
    """
    first_text, *later_texts = layout.texts
    if not layout.tail or not all(later_texts):
        return False
    return not first_text or _is_lead_in(lines, first_text)


def _is_lead_in(lines: Lines, text: Indexes) -> bool:
    """Return whether a text is a single line that ends in a colon, such as `本周读到的：`."""
    return len(text) == 1 and lines[text[0]].text.endswith(("：", ":"))


def _plain_title_starts(lines: Lines, layout: _AddressLayout) -> Indexes:
    """Find entries that start at a title in plain text, if there is clearly one such title above each link line."""
    titles_by_text = []
    for text in layout.texts:
        titles_by_text.append([index for index in text if lines[index].is_title])
    if not all(titles_by_text) or _are_titles_ambiguous(lines, layout, titles_by_text):
        return []

    starts = {titles[-1] for titles in titles_by_text}
    for text in [*layout.texts[1:], layout.tail]:
        for index in text[1:-1]:
            # A title between two sentences begins an entry that has no address.
            is_beside_title = lines[index - 1].is_title or lines[index + 1].is_title
            if lines[index].is_title and not is_beside_title:
                starts.add(index)
    return sorted(starts)


def _are_titles_ambiguous(lines: Lines, layout: _AddressLayout, titles_by_text: list[Indexes]) -> bool:
    """Return whether it is unsafe to take the nearest title-like line above each link as that link's title."""
    first_titles, *later_titles = titles_by_text
    last_titles = [titles[-1] for titles in titles_by_text]

    if any(len(titles) > 1 for titles in later_titles):
        # Comments with no full stop look like titles. Only the order title, address, comment is then clear.
        are_just_above_addresses = last_titles == [text[-1] for text in layout.texts]
        is_clear = layout.tail and len(first_titles) == 1 and are_just_above_addresses
        return not is_clear

    # If a title follows every address, each title may belong to the address above it.
    title_follows_last = bool(layout.tail) and lines[layout.tail[0]].is_title
    titles_follow_others = last_titles[1:] == [text[0] for text in layout.texts[1:]]
    return title_follows_last and titles_follow_others


def _comment_starts(layout: _AddressLayout) -> Indexes:
    """Find entries that have no title, and are each a short comment followed by a link."""
    first_text, *later_texts = layout.texts
    are_one_line_entries = later_texts == [[address] for address in layout.addresses[1:]]
    if layout.tail and not are_one_line_entries:
        return []  # The text after the last address suggests that comments may follow their addresses.
    max_lines = max(len(text) for text in later_texts)
    if max_lines > _MAX_LINES_PER_ADDRESS:
        return []
    if len(first_text) == 1 and max_lines > 1:
        return []  # The first text may be only an introduction.
    # Lines that make the first text longer than the others introduce the entries, and are left out.
    first_comment = first_text[-max_lines:]
    return [text[0] for text in [first_comment, *later_texts]]
