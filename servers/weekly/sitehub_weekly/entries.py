"""An issue's sections: its headings, and each entry with its title, link and end."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from sitehub_core.content.reader import Line
from sitehub_core.model.items import Section
from sitehub_core.sources.folder.page import heading_section
from sitehub_weekly.shapes import ShapedLine
from sitehub_weekly.styles import Entry, Lines, is_numbered_paragraph, split_entries, urls_in

_BARE_NUMBER = re.compile(r"([0-9]{1,3})[ \u3000/|｜](?! ?[0-9年月日])")
# Headings whose links are about the newsletter itself.
_HOUSEKEEPING = re.compile(
    r"(?:\W|欢迎|如何|与|和|及|订阅|赞助商?|支持|打赏|鸣谢|致谢|投稿|联系|关注|关于|本?周刊|本期|我们?|作者|方式|目录"
    r"|[往历][期年]|回顾|历史上的本周|subscribe|sponsors?|about|contents){1,20}",
    re.I,
)
# Longer entries vary too much for one to say where another ends.
_SHORT_COMMENT_LINES = 3


def sections_with_entries(lines: Sequence[Line]) -> tuple[Section, ...]:
    groups = _by_heading(_with_numbers_marked([ShapedLine(**vars(line)) for line in lines]))
    headings = [heading for heading, _ in groups]
    heading_links = Counter(heading.links[0].url for heading in headings if heading and heading.links)
    sections: list[Section] = []
    longest: dict[str, int] = {}
    with_address_below: set[str] = set()
    for (heading, body), following in zip(groups, [*headings[1:], None], strict=True):
        entries = _entries(heading, body, following, heading_links)
        if heading and heading.text and not (entries and entries[0][0] is heading):
            sections.append(heading_section(heading))
        for entry in entries:
            kind, place, is_last = entry[0].kind, _address_place(entry), entry is entries[-1]
            if place and not is_last:
                with_address_below.add(kind)
            # Where the others have no address below their title, one after the last is a footer's.
            said = _comments(entry[place:] if kind in with_address_below else entry)
            # Nothing marks the end of a list's or an issue's last entry, so it is as long as the others.
            if is_last and entry[0].is_listed:
                most = longest.get(kind, 0 if entry[0].urls else None)
            elif is_last and (not following or any(map(_ends_in_its_address, entries[-2:-1]))):
                most = longest.get(kind)
            else:
                most, longest[kind] = None, max(longest.get(kind, 0), len(said))
            surplus = said[most:] if most is not None and most <= _SHORT_COMMENT_LINES else []
            sections += _entry_sections(entry, heading, _end_of(entry, surplus))
    return tuple(sections)


def _with_numbers_marked(lines: list[ShapedLine]) -> Lines:
    """`01 甲` as `01、甲`. Without the zero, only a run of numbers tells `10 甲` from `10 个技巧`."""
    matches = ((at, _BARE_NUMBER.match(line.text)) for at, line in enumerate(lines) if line.is_paragraph)
    found = [(at, number) for at, number in matches if number]
    values = [None, *(int(number[1]) for _, number in found), None]
    for (at, number), before, after in zip(found, values, values[2:], strict=False):
        value = int(number[1])
        if number[1].startswith("0") or before == value - 1 or after == value + 1:
            line, mark = lines[at], f"{number[1]}、"
            bold = mark + line.bold[len(mark) :] if line.bold.startswith(number[0]) else line.bold
            lines[at] = replace(line, text=mark + line.text[len(mark) :], bold=bold)
    return lines


def _by_heading(lines: Lines) -> list[tuple[ShapedLine | None, list[ShapedLine]]]:
    groups: list[tuple[ShapedLine | None, list[ShapedLine]]] = [(None, [])]
    level, anchor = 1, ""
    for at, line in enumerate(lines):
        if line.kind == "heading":
            if not line.start and line.level == 1:  # A link to the top needs no fragment.
                line.anchor = ""
            level, anchor = line.level, line.anchor
            groups.append((line, []))
        elif _is_label(line, lines[at + 1 : at + 3]):
            label = ShapedLine(line.start, "heading", level + 1, text=line.bold or line.text, anchor=anchor)
            groups.append((replace(label, container=line.container), []))
        else:
            groups[-1][1].append(line)
    return groups


def _is_label(line: ShapedLine, below: Lines) -> bool:
    """A bold line or `一、文章` over numbered lines or a run of links is a heading in all but markup."""
    stands_out = line.is_all_bold or (line.numbering == "chinese" and line.is_title)
    if not (stands_out and below and line.is_paragraph) or line.is_numbered:
        return False
    if is_numbered_paragraph(below[0]):  # `二、[乙](…)` under `一、甲` is only the next entry.
        return not line.numbering == below[0].numbering == "chinese"
    if below[0].kind == "item":
        return below[0].starts_with_link
    return (
        len(below) > 1 and not line.links and all(each.starts_with_link and not each.bold for each in below)
    )


def _entries(
    heading: ShapedLine | None, body: Lines, following: ShapedLine | None, heading_links: Counter[str]
) -> list[Entry]:
    if heading and _HOUSEKEEPING.fullmatch(heading.text):
        return []
    entries = split_entries(body)
    if following and (not heading or heading.level < following.level):
        # Above subheadings, a lone link is a notice, and a numbered line without one is a teaser.
        linked = [entry[0] for entry in entries if urls_in(entry)]
        return entries if len(linked) > 1 or any(line.is_numbered for line in linked) else []
    if heading and heading.text and heading.level > 1 and _is_entry(heading, body, entries, heading_links):
        return [[heading, *body]]
    return entries


def _is_entry(heading: ShapedLine, body: Lines, below: list[Entry], heading_links: Counter[str]) -> bool:
    """Whether a heading names one recommendation, and not a group of them."""
    is_minor = heading.level > 2 or heading.is_numbered
    titled = [entry[0] for entry in below if entry[0].starts_with_link]
    if len(titled) > 1 or any(line.is_numbered for line in titled):
        return False
    # Where several headings share a link, it leads to the newsletter's own site.
    if any(heading_links[url] == 1 for url in heading.urls):
        return is_minor or not titled
    linked = [entry[0] for entry in below if urls_in(entry)]
    if len(linked) > 1:
        return False
    for line in linked:  # The one line that could begin an entry may only be giving the heading's link.
        is_plain = line.is_unlisted and not (line.bold or line.is_numbered)
        gives_address = is_plain and (line.names_address or line.starts_with_address)
        if not (gives_address or (is_minor and (line.quoted or line.is_only_a_link))):
            return False
    urls = set(urls_in(body))
    if any(line.is_address for line in body) or (urls and heading.is_numbered):
        return True
    return len(urls) == 1 and (is_minor or (len(body) <= _SHORT_COMMENT_LINES and body[-1].ends_in_address))


def _entry_sections(entry: Entry, heading: Line | None, end: int | None) -> list[Section]:
    """The entry's section and, if other text follows it, a nameless one that ends it."""
    first = entry[0]
    lines = [line for line in entry if end is None or line.start < end]
    level, anchor = (heading.level + (first is not heading), heading.anchor) if heading else (2, "")
    titles = (line.title() for line in lines if not line.is_address)
    title = next(filter(None, titles), first.text[:20])
    section = Section(first.start, title, level, anchor, _link_of(lines), "entry")
    return [section] if end is None else [section, Section(end, "", level, anchor)]


def _link_of(entry: Entry) -> str:
    """A link in passing is the last resort. Of several, the first counts only if the text is one entry."""
    first = entry[0]
    if first.own_url:
        return first.own_url
    unadded = [first, *(line for above, line in pairwise(entry) if not line.adds_address(above))]
    urls = [line.address for line in unadded if line.address] or first.urls[:1] or urls_in(entry)
    is_one_thing = first.is_listed or first.is_numbered or len(_comments(entry)) < 2
    return urls[0] if urls and (is_one_thing or len(set(urls)) == 1) else ""


def _address_place(entry: Entry) -> int:
    """Which line gives the link, if the first does not."""
    places = (at for at, line in enumerate(entry) if line.address or line.is_only_a_link)
    return 0 if entry[0].urls else next(places, 0)


def _comments(entry: Entry) -> Lines:
    return [line for line in entry[1:] if line.is_paragraph and not (line.is_address or line.is_only_a_link)]


def _ends_in_its_address(entry: Entry) -> bool:
    return not entry[0].urls and bool(entry[-1].address)


def _end_of(entry: Entry, surplus: Lines) -> int | None:
    """The start of the first line that is no longer about the entry. `surplus` is what makes it too long."""
    first = entry[0]
    ends = [line for line in entry if line.kind == "rule"]
    ends += [line for line in _comments(entry) if line.is_sign_off()]
    ends += [line for line in surplus if line.opens_block]
    if first.container:
        ends += [line for line in entry if line.container != first.container and not line.is_address]
    for line, below in pairwise(entry):  # Another recommendation, in a style that did not split the section.
        is_other_address = below.text.startswith("http") and below.address not in ("", first.own_url)
        if first.own_url and line.is_title and is_other_address:
            ends.append(line)
    return min((line.start for line in ends if line.start > first.start), default=None)
