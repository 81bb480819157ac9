"""Finding the passage that best covers a query, and cutting a summary from it in the author's characters."""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import islice
from typing import Any
from urllib.parse import quote

from sitehub_core.search.document import Document, NamedSection, Readable
from sitehub_core.search.locating import Match, Scan, weight_in
from sitehub_core.search.query import Query, exact_form, parse_query
from sitehub_core.search.scoring import Scorer, holds
from sitehub_core.text.addresses import linked_keys
from sitehub_core.text.folding import fold, origins
from sitehub_core.text.tokens import is_run, name_spans

_DEFINITION = re.compile(r"(\[[^\[\]\n]+\]): *<?$")
_MARGIN = 100
_MOST_PHRASES_COMPARED = 5

# What a word is worth when passages are compared, against 1 for a word in the passage itself.
_NEARBY = 0.4
_UNDER_HEADING = 0.5
_ALREADY_IN_TITLE = 0.3
_HEADING = 1.4
_LATENESS = 0.4


def result_for(match: Match, shown: Readable, scorer: Scorer) -> dict[str, Any]:
    """The item's card, with what the match adds: its passage, section and link, and whether it is partial."""
    result, query = dict(shown.card), scorer.query
    line = best_line(match, shown, scorer)
    if line is not None:
        result["summary"] = _summary(shown, line, query, line in shown.heading_lines)
        result |= _place_keys(result, shown.place_at(shown.starts[line]))
    if missing := [word.text for word in query.required if not holds(match.written, word)]:
        # 线程 and 池 are words, and so is 线程池. The shortest that is missing says it best.
        shortest = [text for text in missing if not any(other != text and other in text for other in missing)]
        result |= {"partial": True, "missing": [query.as_typed(text) for text in shortest]}
    return result


def result_for_link(document: Document, key: str) -> dict[str, Any]:
    """The item's card, with the passage that links to an address."""
    shown, result = document.readable, dict(document.readable.card)
    at = next((at for at, linked in linked_keys(document.content) if linked == key), 0)
    if definition := _DEFINITION.search(document.content, max(at - _MARGIN, 0), at):  # `[1]: address`
        at = max(document.content.find(f"]{definition[1]}"), 0)
    before = [(start, line) for line, start in enumerate(shown.starts) if 0 <= start <= at]
    if before:
        line = max(before)[1]
        result["summary"] = _summary(shown, line, parse_query(""), line in shown.heading_lines)
    return result | _place_keys(result, shown.place_at(at))


def _place_keys(card: dict[str, Any], place: NamedSection | None) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if place and place.name and place.name != card["title"]:
        keys = {"section": place.name, "url": url_of(card["url"], place)}
    return keys | {"link": place.link} if place and place.link else keys


def url_of(url: str | None, place: NamedSection) -> str | None:
    if not url or not place.anchor:
        return url
    if place.anchor.startswith("?id="):  # How docsify names a heading after its route.
        return f"{url}?id={quote(place.anchor[4:], safe='')}"
    # An address with a fragment already may be a route or a signed link, so it stays as it is.
    return url if "#" in url else f"{url}#{quote(place.anchor, safe='')}"


def best_line(match: Match, shown: Readable, scorer: Scorer, *, in_content: bool = False) -> int | None:
    """Which passage to show for the query, if any holds a part of it."""
    candidates = _likely_lines(match, shown, scorer)
    if in_content:
        candidates = [line for line in candidates if shown.starts[line] >= 0]
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    query, title, body = scorer.query, match.text.title, match.text.body
    starts, lines = shown.marked_starts, len(shown.starts)
    # What the title says goes for every section, but not for the unrelated parts of an item.
    in_title = 1.0 if shown.has_parts else _ALREADY_IN_TITLE
    worths = [
        (scorer.worths[term.key] * (in_title if term.key in title else 1.0), term.needles)
        for term in query.terms
    ]
    # If the title says it all, the item's start (for a question, its best answer) beats a like passage later on.
    lateness = _LATENESS / lines if all(word.key in title for word in query.subject) else 0.0

    def lines_from(first: int, end: int) -> str:
        return body[starts[first] : starts[min(end, lines)]]

    def merit(line: int) -> tuple[float, int]:
        above = bisect_right(shown.heading_lines, line)
        heading = shown.heading_lines[above - 1] if above else line
        itself = weight_in(lines_from(line, line + 1), worths)
        if above and heading == line:  # A heading speaks for the passages under it.
            under = weight_in(lines_from(line, line + 3), worths)
            total = _HEADING * ((1 - _UNDER_HEADING) * itself + _UNDER_HEADING * under)
        else:
            near = lines_from(heading, heading + 1) + lines_from(max(0, line - 1), line + 2)
            total = (1 - _NEARBY) * itself + _NEARBY * weight_in(near, worths)
        return total * (1 - lateness * line), -line

    return max(set(candidates), key=merit)


def _likely_lines(match: Match, shown: Readable, scorer: Scorer) -> list[int]:
    query, text = scorer.query, match.text
    if query.phrases:
        passages = enumerate(shown.passages)
        exact = (
            line
            for line, passage in passages
            if any(phrase in exact_form(passage) for phrase in query.phrases)
        )
        if lines := list(islice(exact, _MOST_PHRASES_COMPARED)):
            return lines
    own, headings = match.own, match.headings
    rest = None if shown.has_parts else scorer.locator.beyond(text.title)
    if rest:  # The title's words are all over the item. The other words tell which part is meant.
        found = [own.best(), Scan(rest, own.text, own.absent).best()]
        found_headings = [headings.best(), *Scan(rest, headings.text, headings.absent).best_two()]
    else:
        found, found_headings = own.best_two(), headings.best_two()
    lines = [shown.line_at(line.start) for line in found if line.share]
    lines += [shown.heading_lines[text.headings.count("\n", 0, h.start)] for h in found_headings if h.share]
    if lines or scorer.locator.share(f"{text.title} {text.labels}"):
        return lines
    # Only boilerplate, an accident or a piece of a word matched.
    offsets = (match.written.body.find(term.key) for term in query.terms if term.gathers)
    return [shown.line_at(at) for at in offsets if 0 <= at < shown.marked_starts[-1]]


def match_spans(text: str, query: Query) -> list[tuple[int, int]]:
    """Where the subject's words stand in `text`, in order."""
    folded = fold(text)
    runs, names = _tokens_of(query)
    spans = []
    for run in runs:
        start = -1
        while (start := folded.find(run, start + 1)) >= 0:
            spans.append((start, start + len(run)))
    for name in names:
        spans += name_spans(folded, name)
    if len(folded) != len(text):
        source = origins(text)
        spans = [(source[start], source[end - 1] + 1) for start, end in spans]
    return sorted(spans)


@lru_cache(maxsize=16)
def _tokens_of(query: Query) -> tuple[set[str], set[str]]:
    """The subject's Chinese runs, and its other words."""
    tokens = {token for word in query.subject for needle in word.needles for token in needle.split()}
    runs = set(filter(is_run, tokens))
    return runs, tokens - runs - {"<.>", "<_>"}


def _summary(shown: Readable, line: int, query: Query, is_heading: bool) -> str:
    passages, starts = shown.passages, shown.starts
    passage, section = passages[line], shown.section_of(starts[line])
    # A heading with only subheadings under it is summed up by them.
    bare_heading = is_heading and line + 1 in shown.heading_lines and not shown.has_parts

    def neighbours(step: int, wanted: int) -> list[str]:
        found: list[str] = []
        other = line + step
        while 0 <= other < len(starts) and wanted >= 0:
            in_order = (starts[other] - starts[other - step]) * step > 0
            if not in_order or starts[other] < 0 or starts[line] < 0:
                break
            if shown.section_of(starts[other]) != section and not (step > 0 and bare_heading):
                break
            found.append(passages[other])
            wanted -= len(found[-1])
            other += step
        return found

    before = "".join(reversed(neighbours(-1, _MARGIN)))
    text = "".join([before, passage, *neighbours(1, 2 * _MARGIN)]).rstrip()
    first, last = 0, 0 if is_heading else len(passage)
    if last > _MARGIN:
        first, last = _densest(passage, query)
    spare = max(2 * _MARGIN - (last - first), _MARGIN // 2)
    start = max(0, min(len(before) + first - spare // 2, len(text) - spare - (last - first)))
    start = _sentence_start(text, start, len(before) + first)
    end = start + spare + last - first
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))


def _densest(passage: str, query: Query) -> tuple[int, int]:
    """The stretch of the passage that holds the most different words."""
    spans = match_spans(passage, query)[:40]

    def reach(index: int) -> list[tuple[int, int]]:
        return [span for span in spans[index:] if span[1] - spans[index][0] <= 1.5 * _MARGIN] or [
            spans[index]
        ]

    def variety(index: int) -> int:
        return len({passage[start:end].lower() for start, end in reach(index)})

    if not spans:
        return 0, 0
    best = reach(max(range(len(spans)), key=variety))
    return best[0][0], max(end for _, end in best)


def _sentence_start(text: str, start: int, match: int) -> int:
    """Move a cut forward to the start of a sentence, if one begins before the match."""
    if not start:
        return 0
    ends = [end + 1 for sign in "。！？" if (end := text.find(sign, start - 1, match)) >= 0]
    return min(ends, default=start)
