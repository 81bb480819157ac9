"""Divides a newsletter issue into sections: one for each heading, and one for each entry.

An *entry* is one recommendation in the issue: usually a title, a link and a comment.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from sitehub_core.content.markdown_lines import Line
from sitehub_core.model.items import Section
from sitehub_core.sources.folder.page import heading_section
from sitehub_weekly.issue_line import IssueLine
from sitehub_weekly.styles import EntryLines, Lines, is_numbered_paragraph, split_entries, urls_in

# A number with only a space, slash or bar after it, as in `01 标题`, but not a date such as `3 月`.
_BARE_NUMBER = re.compile(r"(?P<digits>[0-9]{1,3})[ \u3000/|｜](?! ?[0-9年月日])")
# A heading whose links are about the newsletter itself, such as `欢迎订阅` or `往期回顾`.
_HOUSEKEEPING_HEADING = re.compile(
    r"(?:\W|欢迎|如何|与|和|及|订阅|赞助商?|支持|打赏|鸣谢|致谢|投稿|联系|关注|关于|本?周刊|本期|我们?|作者|方式|目录"
    r"|[往历][期年]|回顾|历史上的本周|subscribe|sponsors?|about|contents){1,20}",
    re.I,
)
# Entries with longer comments vary too much for one to show where another ends.
_MAX_SHORT_COMMENT_LINES = 3
_FALLBACK_TITLE_CHARS = 20
# The heading level of an issue's main groups, such as `## 文章`. Level 1 is the issue's title.
_GROUP_LEVEL = 2


@dataclass(slots=True)
class _Group:
    """A heading and the lines under it, up to the next heading of any level."""

    heading: IssueLine | None
    """None for the lines above the issue's first heading."""
    body: list[IssueLine] = field(default_factory=list)
    next_heading: IssueLine | None = None


def find_sections(lines: Sequence[Line]) -> tuple[Section, ...]:
    """Return the sections of a newsletter issue, in order: its headings and its entries."""
    issue_lines = [IssueLine.from_line(line) for line in lines]
    _punctuate_bare_numbers(issue_lines)
    groups = _group_by_heading(issue_lines)
    heading_url_counts = _count_heading_urls(groups)
    lengths = _CommentLengths()

    sections = []
    for group in groups:
        heading = group.heading
        entries = _find_entries(group, heading_url_counts)
        heading_is_entry = bool(entries) and entries[0][0] is heading
        if heading and heading.text and not heading_is_entry:
            sections.append(heading_section(heading))
        for entry in entries[:-1]:
            lengths.learn_from(entry)
            sections += _make_entry_sections(entry, heading, excess_comments=[])
        if entries:
            excess_comments = lengths.find_excess_in_last(entries, ends_issue=group.next_heading is None)
            sections += _make_entry_sections(entries[-1], heading, excess_comments)
    return tuple(sections)


class _CommentLengths:
    """Tracks how many lines of comment a newsletter issue's entries (its recommendations) have.

    Nothing marks where the last entry of a list or of an issue ends, so it is assumed to be no longer than the entries
    before it. An entry is compared only with those that start on the same kind of line: a list item, a table row, a
    heading or plain text.
    """

    def __init__(self) -> None:
        self._max_lines_by_kind: dict[str, int] = {}
        self._kinds_with_address_below: set[str] = set()

    def learn_from(self, entry: EntryLines) -> None:
        """Record an entry's number of comment lines, and whether its link is below its first line.

        Call this only for an entry whose end is known, because another entry follows it.
        """
        if _link_line_index(entry) > 0:
            self._kinds_with_address_below.add(entry[0].kind)
        self._record_length(entry)

    def find_excess_in_last(self, entries: Sequence[EntryLines], *, ends_issue: bool) -> Lines:
        """Return the trailing comment lines of the last entry under a heading that are probably not part of it.

        These are the lines beyond the number that earlier entries have. There are none if the entry's end is clear.
        """
        entry = entries[-1]
        first = entry[0]
        previous_ends_in_address = len(entries) > 1 and _ends_in_its_address(entries[-2])
        is_end_unmarked = first.is_listed or ends_issue or previous_ends_in_address
        if not is_end_unmarked:
            self._record_length(entry)
            return []

        max_lines = self._max_lines_by_kind.get(first.kind)
        if max_lines is None and first.is_listed and first.urls:
            max_lines = 0  # A list item with its link is complete without the paragraphs after the list.
        if max_lines is None or max_lines > _MAX_SHORT_COMMENT_LINES:
            return []
        return self._counted_comments(entry)[max_lines:]

    def _record_length(self, entry: EntryLines) -> None:
        kind = entry[0].kind
        length = len(self._counted_comments(entry))
        self._max_lines_by_kind[kind] = max(self._max_lines_by_kind.get(kind, 0), length)

    def _counted_comments(self, entry: EntryLines) -> Lines:
        """Return the comment lines that are counted when entries are compared by length.

        If entries of this kind put their link below the title, only the comments after the link count. Otherwise all
        do.
        """
        # Where the other entries have no address below their title, an address after the last one is a footer's.
        if entry[0].kind in self._kinds_with_address_below:
            return _comment_lines(entry[_link_line_index(entry) :])
        return _comment_lines(entry)


def _punctuate_bare_numbers(lines: list[IssueLine]) -> None:
    """Rewrite lines such as `01 甲` as `01、甲`, in place, so that they are recognised as numbered entries.

    A number with no leading zero is rewritten only if it is part of a sequence such as 9, 10, 11. Otherwise it may just
    start a phrase, as in `10 个技巧` ("10 tips").
    """
    matches = {}
    for index, line in enumerate(lines):
        match = _BARE_NUMBER.match(line.text)
        if match and line.is_paragraph:
            matches[index] = match

    values = [int(match["digits"]) for match in matches.values()]
    for position, (index, match) in enumerate(matches.items()):
        value = values[position]
        continues_run = position > 0 and values[position - 1] == value - 1
        starts_run = position + 1 < len(values) and values[position + 1] == value + 1
        if match["digits"].startswith("0") or continues_run or starts_run:
            lines[index] = _punctuate_number(lines[index], match)


def _punctuate_number(line: IssueLine, number: re.Match[str]) -> IssueLine:
    """Return a line with `、` in place of the space, `/` or `|` after its leading number.

    The line's length does not change, so the offsets of its links stay valid.
    """
    prefix = number["digits"] + "、"
    bold = line.bold
    if bold.startswith(number[0]):
        bold = prefix + bold[len(prefix) :]
    return replace(line, text=prefix + line.text[len(prefix) :], bold=bold)


def _group_by_heading(lines: Lines) -> list[_Group]:
    """Group a newsletter issue's lines under their headings.

    A line that only acts as a heading, such as a bold line above a list, starts a group too. Its level is one below
    that of the last real heading.
    """
    groups = [_Group(heading=None)]
    level = 1
    anchor = ""
    for index, line in enumerate(lines):
        if line.kind == "heading":
            if line.start == 0 and line.level == 1:  # A link to the top needs no fragment.
                line.anchor = ""
            level = line.level
            anchor = line.anchor
            heading = line
        elif _acts_as_heading(line, lines[index + 1 : index + 3]):
            text = line.bold or line.text
            heading = IssueLine(
                line.start, "heading", level + 1, text=text, anchor=anchor, container=line.container
            )
        else:
            groups[-1].body.append(line)
            continue
        groups[-1].next_heading = heading
        groups.append(_Group(heading))
    return groups


def _acts_as_heading(line: IssueLine, next_two_lines: Lines) -> bool:
    """Return whether a paragraph line serves as a heading.

    It must be all bold or numbered like `一、文章`, and be followed by a numbered line or by lines that start with
    links.
    """
    if not next_two_lines or not line.is_paragraph or line.is_numbered:
        return False
    has_chinese_number = line.number_style == "chinese"
    stands_out = line.is_all_bold or (has_chinese_number and line.is_title)
    if not stands_out:
        return False

    next_line = next_two_lines[0]
    if is_numbered_paragraph(next_line):
        # `二、[乙](…)` under `一、甲` is only the next entry.
        is_next_entry = has_chinese_number and next_line.number_style == "chinese"
        return not is_next_entry
    if next_line.kind == "item":
        return next_line.starts_with_link
    if line.links or len(next_two_lines) < 2:
        return False
    return all(below.starts_with_link and not below.bold for below in next_two_lines)


def _count_heading_urls(groups: Sequence[_Group]) -> Counter[str]:
    """Count, for each URL, the headings whose first link leads to it."""
    counts: Counter[str] = Counter()
    for group in groups:
        if group.heading and group.heading.links:
            counts[group.heading.links[0].url] += 1
    return counts


def _find_entries(group: _Group, heading_url_counts: Counter[str]) -> list[EntryLines]:
    """Return the entries (recommendations) under one heading of a newsletter issue.

    If the heading is itself the title of a recommendation, the heading and all its lines form a single entry.
    """
    heading = group.heading
    if heading and _HOUSEKEEPING_HEADING.fullmatch(heading.text):
        return []
    entries = split_entries(group.body)

    if _is_above_subheadings(group):
        # Here a lone link is a notice, and a numbered line without a link is a teaser.
        linked_starts = [entry[0] for entry in entries if urls_in(entry)]
        if len(linked_starts) > 1 or any(line.is_numbered for line in linked_starts):
            return entries
        return []

    if heading and _is_entry_heading(heading, group.body, entries, heading_url_counts):
        return [[heading, *group.body]]
    return entries


def _is_above_subheadings(group: _Group) -> bool:
    if group.next_heading is None:
        return False
    return group.heading is None or group.heading.level < group.next_heading.level


def _is_entry_heading(
    heading: IssueLine, body: Lines, entries_below: Sequence[EntryLines], heading_url_counts: Counter[str]
) -> bool:
    """Return whether a heading is the title of one recommendation, and not of a group of recommendations."""
    if not heading.text or heading.level < _GROUP_LEVEL:
        return False
    is_minor = heading.level > _GROUP_LEVEL or heading.is_numbered

    linked_titles = [entry[0] for entry in entries_below if entry[0].starts_with_link]
    if len(linked_titles) > 1 or any(line.is_numbered for line in linked_titles):
        return False
    # Where several headings share a link, it leads to the newsletter's own site.
    has_own_link = any(heading_url_counts[url] == 1 for url in heading.urls)
    if has_own_link:
        return is_minor or not linked_titles

    linked_starts = [entry[0] for entry in entries_below if urls_in(entry)]
    if len(linked_starts) > 1:
        return False
    if linked_starts and not _may_give_heading_link(linked_starts[0], is_minor_heading=is_minor):
        return False

    urls = set(urls_in(body))
    if any(line.is_address for line in body):
        return True
    if urls and heading.is_numbered:
        return True
    if len(urls) != 1:
        return False
    is_short_comment_with_address = len(body) <= _MAX_SHORT_COMMENT_LINES and body[-1].ends_in_address
    return is_minor or is_short_comment_with_address


def _may_give_heading_link(line: IssueLine, *, is_minor_heading: bool) -> bool:
    """Return whether a line that looks like the start of an entry may instead be the link for the heading above it."""
    is_plain_text = line.is_unlisted and not line.bold and not line.is_numbered
    gives_address = line.names_address or line.starts_with_address
    if is_plain_text and gives_address:
        return True
    return is_minor_heading and (line.quoted or line.is_only_a_link)


def _make_entry_sections(entry: EntryLines, heading: Line | None, excess_comments: Lines) -> list[Section]:
    """Return an entry's section and, if unrelated text follows the entry, an untitled section for that text."""
    first = entry[0]
    if heading is None:
        level = _GROUP_LEVEL
    elif first is heading:
        level = heading.level
    else:
        level = heading.level + 1
    anchor = heading.anchor if heading else ""

    end = _find_entry_end(entry, excess_comments)
    if end is not None:
        entry = [line for line in entry if line.start < end]
    sections = [Section(first.start, _entry_title(entry), level, anchor, _entry_link(entry), "entry")]
    if end is not None:
        sections.append(Section(end, "", level, anchor))
    return sections


def _entry_title(entry: EntryLines) -> str:
    """Return the title on an entry's first line that has one, or else the start of the entry's text."""
    for line in entry:
        if line.is_address:
            continue
        title = line.title()
        if title:
            return title
    return entry[0].text[:_FALLBACK_TITLE_CHARS]


def _entry_link(entry: EntryLines) -> str:
    """Return the URL that a newsletter entry recommends, or "" if it has no link or the choice is unclear.

    The link on the title is preferred, then a bare URL or a "read more" link, and last a link within a sentence.
    """
    first = entry[0]
    if first.own_url:
        return first.own_url

    addresses = [first.address] if first.address else []
    for above, line in pairwise(entry):
        if line.address and not line.supplements_address(above):
            addresses.append(line.address)
    urls = addresses or first.urls[:1] or urls_in(entry)
    if not urls:
        return ""

    # Of several URLs the first counts only if the text is surely about one thing.
    is_about_one_thing = first.is_listed or first.is_numbered or len(_comment_lines(entry)) < 2
    if is_about_one_thing or len(set(urls)) == 1:
        return urls[0]
    return ""


def _link_line_index(entry: EntryLines) -> int:
    """Return the index of the line that gives an entry's link. It is 0 if the first line does, or if no line does."""
    if entry[0].urls:
        return 0
    for index, line in enumerate(entry):
        if line.address or line.is_only_a_link:
            return index
    return 0


def _comment_lines(entry: EntryLines) -> Lines:
    """Return the paragraph lines below an entry's first line, except those that only give a link."""
    comments = []
    for line in entry[1:]:
        only_gives_link = line.is_address or line.is_only_a_link
        if line.is_paragraph and not only_gives_link:
            comments.append(line)
    return comments


def _ends_in_its_address(entry: EntryLines) -> bool:
    return not entry[0].urls and bool(entry[-1].address)


def _find_entry_end(entry: EntryLines, excess_comments: Lines) -> int | None:
    """Return the offset of the line at which unrelated text starts after an entry, or None if there is no such text.

    `excess_comments` are trailing lines that are probably unrelated, since the issue's other entries are shorter.
    """
    first = entry[0]
    ends = [line for line in entry if line.kind == "rule"]
    ends += [line for line in _comment_lines(entry) if line.is_sign_off()]
    ends += [line for line in excess_comments if line.opens_block]
    if first.container:
        ends += [line for line in entry if line.container != first.container and not line.is_address]
    if first.own_url:
        # A title over another URL is another recommendation, in a style that did not split the group.
        for line, below in pairwise(entry):
            is_other_url = below.text.startswith("http") and below.address not in ("", first.own_url)
            if line.is_title and is_other_url:
                ends.append(line)
    offsets = [line.start for line in ends if line.start > first.start]
    return min(offsets, default=None)
