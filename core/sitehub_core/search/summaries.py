"""Choose the passage (a short piece of an item's text) that best matches a query, and cut a summary from it."""

import re
from bisect import bisect_right
from collections.abc import Collection
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from sitehub_core.search.document import Document, NamedSection, Readable
from sitehub_core.search.locating import ItemScan, Scan, WeightedNeedles, weight_in
from sitehub_core.search.query import Query, exact_form, parse_query
from sitehub_core.search.readings import with_unannotated_copy
from sitehub_core.search.scoring import Scorer, holds
from sitehub_core.text.addresses import linked_keys
from sitehub_core.text.folding import fold, unfolded_offsets
from sitehub_core.text.tokens import is_cjk_run, word_spans

Span = tuple[int, int]
"""The start and the end of a stretch of text."""

DOCSIFY_ANCHOR_PREFIX = "?id="
"""The prefix of a heading's anchor on a docsify site, whose URLs look like `#/guide?id=install`."""

_SUMMARY_CHARS = 200
_MIN_CONTEXT_CHARS = 50
"""A summary has at least this much text around the matched words, however far apart they are."""
_MAX_CHARS_BEFORE = 100
"""How many characters before the matched passage are collected as context that a summary may include."""
_MAX_UNCUT_PASSAGE_CHARS = 100
"""A summary is centred on a passage of up to this length. In a longer passage, it is centred on the matched words."""
_MAX_CLUSTER_CHARS = 150
"""How far apart matched words may be for one summary to show them together."""
_MAX_SPANS_COMPARED = 40
_MAX_PHRASE_PASSAGES_COMPARED = 5

_LINK_DEFINITION = re.compile(r"(\[[^\[\]\n]+\]): *<?$")
"""The `[1]: ` that stands before the URL in a Markdown link definition."""
_MAX_LINK_LABEL_CHARS = 100
_NAME_SYMBOLS = {"<.>", "<_>"}

# What a word is worth when passages are compared, against 1 for a word in the passage itself.
_NEARBY_WEIGHT = 0.4
"""The weight of a query word that is not in a passage itself, but in an adjacent passage or the heading above."""
_UNDER_HEADING_WEIGHT = 0.5
"""The weight of a query word that is not in a heading itself, but in the two passages after it."""
_ALREADY_IN_TITLE_WEIGHT = 0.3
"""The weight of a query word that is also in the item's title, and so does little to tell its passages apart."""
_HEADING_FACTOR = 1.4
"""Multiplies the score of a heading, since a match there suggests that the whole section is relevant."""
_LATENESS_PENALTY = 0.4
"""Favours early passages as the summary when the item's title has all of the query's words.

The last passage loses about this fraction of its score, and earlier ones lose proportionally less.
"""


def build_result(scan: ItemScan, readable: Readable, scorer: Scorer) -> dict[str, Any]:
    """Return the search result for an item, with the text that best matches the query as its summary."""
    result = dict(readable.card)
    line = best_line(scan, readable, scorer)
    if line is not None:
        result["summary"] = _cut_summary(readable, line, scorer.query)
        _add_section(result, readable.section_at(readable.passage_starts[line]))
    return result


def missing_words(scan: ItemScan, query: Query) -> list[str]:
    """Return the required words of a query that an item lacks, as the caller typed them."""
    missing = [word.text for word in query.required if not holds(scan.original, word)]
    return [query.as_typed(word) for word in _without_compounds(missing)]


def build_link_result(document: Document, address_keys: Collection[str]) -> dict[str, Any]:
    """Return the result for an item that links to a searched URL, with the linking passage as its summary."""
    readable = document.readable
    result = dict(readable.card)
    link_offset = find_link(document.content, address_keys) or 0
    passages_before = []
    for line, start in enumerate(readable.passage_starts):
        if 0 <= start <= link_offset:
            passages_before.append((start, line))
    if passages_before:
        _, line = max(passages_before)
        result["summary"] = _cut_summary(readable, line, parse_query(""))
    _add_section(result, readable.section_at(link_offset))
    return result


def section_url(item_url: str | None, section: NamedSection) -> str | None:
    """Return the URL of a section, which is its item's URL with the section's anchor added where that is safe."""
    if not item_url or not section.anchor:
        return item_url
    if section.anchor.startswith(DOCSIFY_ANCHOR_PREFIX):
        heading_id = section.anchor.removeprefix(DOCSIFY_ANCHOR_PREFIX)
        return item_url + DOCSIFY_ANCHOR_PREFIX + quote(heading_id, safe="")
    if "#" in item_url:  # The fragment may be a route or part of a signed link.
        return item_url
    return f"{item_url}#{quote(section.anchor, safe='')}"


def best_line(scan: ItemScan, readable: Readable, scorer: Scorer, *, in_content: bool = False) -> int | None:
    """Return the line number of the item's passage that best matches a query, or None if no passage matches.

    A passage is a summary-sized piece of the text. With `in_content`, only the item's content is considered, and not
    the summary that its author wrote.
    """
    lines = _promising_lines(scan, readable, scorer)
    if in_content:
        lines = [line for line in lines if readable.passage_starts[line] >= 0]
    if not lines:
        return None
    if len(lines) == 1:
        return lines[0]

    query = scorer.query
    title = scan.text.title
    terms: WeightedNeedles = []
    for term in query.terms:
        weight = scorer.term_weights[term.key]
        # What the title says goes for every section, but not for the unrelated parts of an item.
        if term.key in title and not readable.has_parts:
            weight *= _ALREADY_IN_TITLE_WEIGHT
        terms.append((weight, term.needles))

    # If the title says it all, the item's start (for a question, its best answer) beats a like passage later on.
    penalty_per_line = 0.0
    if all(word.key in title for word in query.subject):
        penalty_per_line = _LATENESS_PENALTY / len(readable.passage_starts)

    def score(line: int) -> float:
        return _passage_score(line, scan.text.body, readable, terms) * (1 - penalty_per_line * line)

    return max(sorted(set(lines)), key=score)  # The earliest line wins a tie.


def match_spans(text: str, query: Query) -> list[Span]:
    """Return the start and end of each occurrence of a query's words in untokenised text, sorted. Skip stop words."""
    folded = fold(text)
    cjk_runs, other_words = _subject_tokens(query)
    spans = []
    for run in cjk_runs:
        start = folded.find(run)
        while start >= 0:
            spans.append((start, start + len(run)))
            start = folded.find(run, start + 1)
    for word in other_words:
        spans += word_spans(folded, word)
    if len(folded) != len(text):
        offsets = unfolded_offsets(text)
        spans = [(offsets[start], offsets[end - 1] + 1) for start, end in spans]
    return sorted(spans)


@lru_cache(maxsize=16)
def _subject_tokens(query: Query) -> tuple[set[str], set[str]]:
    """Return the tokens of a query's words, stop words aside, as two sets: the CJK tokens and the others."""
    tokens: set[str] = set()
    for word in query.subject:
        for needle in word.needles:
            tokens.update(needle.split())
    cjk_runs = set(filter(is_cjk_run, tokens))
    return cjk_runs, tokens - cjk_runs - _NAME_SYMBOLS


def _without_compounds(words: list[str]) -> list[str]:
    """Drop each word that contains another word of the list.

    This shortens a result's list of missing words: an item that lacks 池 obviously lacks 线程池 too.
    """
    shortest = []
    for word in words:
        contains_another = any(other != word and other in word for other in words)
        if not contains_another:
            shortest.append(word)
    return shortest


def find_link(content: str, address_keys: Collection[str]) -> int | None:
    """Return the offset of the first link to any of some URLs in Markdown content, or None if there is none.

    For a reference link, this is the offset of the use (`[text][1]` or `[1]`), not of the definition (`[1]: URL`).
    """
    offsets = (offset for offset, key in linked_keys(content) if key in address_keys)
    offset = next(offsets, None)
    if offset is None:
        return None
    definition = _LINK_DEFINITION.search(content, max(offset - _MAX_LINK_LABEL_CHARS, 0), offset)
    if not definition:
        return offset
    label = definition[1]
    use = content.find(f"]{label}")
    if use < 0:
        use = content.find(label)
    return use


def _add_section(result: dict[str, Any], section: NamedSection | None) -> None:
    """Add a section's name and URL to a search result, and the URL of any article that the section points to."""
    if section is None:
        return
    if section.name and section.name != result["title"]:
        result["section"] = section.name
        result["url"] = section_url(result["url"], section)
    if section.link:
        result["link"] = section.link


def _passage_score(line: int, body: str, readable: Readable, terms: WeightedNeedles) -> float:
    """Score how good a summary a passage would make, by the query terms in it. Terms in nearby passages count less."""
    line_starts = readable.line_starts
    line_count = len(readable.passage_starts)

    def text_of_lines(first: int, end: int) -> str:
        return body[line_starts[first] : line_starts[min(end, line_count)]]

    own_weight = weight_in(text_of_lines(line, line + 1), terms)
    nearby_text = text_of_lines(max(0, line - 1), line + 2)
    headings_so_far = bisect_right(readable.heading_lines, line)
    if headings_so_far:
        heading = readable.heading_lines[headings_so_far - 1]
        if heading == line:
            weight_under = weight_in(text_of_lines(line, line + 3), terms)
            blended = (1 - _UNDER_HEADING_WEIGHT) * own_weight + _UNDER_HEADING_WEIGHT * weight_under
            return _HEADING_FACTOR * blended
        nearby_text = text_of_lines(heading, heading + 1) + nearby_text
    return (1 - _NEARBY_WEIGHT) * own_weight + _NEARBY_WEIGHT * weight_in(nearby_text, terms)


def _promising_lines(scan: ItemScan, readable: Readable, scorer: Scorer) -> list[int]:
    """Return the line numbers of the few passages and headings that are worth comparing as an item's summary."""
    query = scorer.query
    text = scan.text
    lines = _lines_with_phrases(readable, query) or _lines_with_words(scan, readable, scorer)
    if lines:
        return lines
    matches_title_or_labels = scorer.locator.share(f"{text.title} {text.labels}") > 0
    if matches_title_or_labels:
        return []

    # Only boilerplate, a match across a word boundary or a piece of a word is left.
    body_end = readable.line_starts[-1]
    for term in query.terms:
        if term.finds_candidates:
            offset = scan.original.body.find(term.key)
            if 0 <= offset < body_end:
                lines.append(readable.line_at(offset))
    return lines


def _lines_with_phrases(readable: Readable, query: Query) -> list[int]:
    """Return the line numbers of the first few passages that contain a quoted phrase of the query."""
    if not query.phrases:
        return []
    lines = []
    for line, passage in enumerate(readable.passages):
        exact = exact_form(with_unannotated_copy(passage))
        if any(phrase in exact for phrase in query.phrases):
            lines.append(line)
            if len(lines) == _MAX_PHRASE_PASSAGES_COMPARED:
                break
    return lines


def _lines_with_words(scan: ItemScan, readable: Readable, scorer: Scorer) -> list[int]:
    """Return the line numbers of the passages and the headings that contain the most of the query's words."""
    body = scan.body
    headings = scan.headings
    beyond_title = None
    if not readable.has_parts:
        beyond_title = scorer.locator.without_words_of(scan.text.title)
    if beyond_title:  # The title's words are all over the item. The other words tell which passage is meant.
        in_body = [body.best(), Scan(beyond_title, body.text, body.absent).best()]
        in_headings = [headings.best(), *Scan(beyond_title, headings.text, headings.absent).best_two()]
    else:
        in_body = body.best_two()
        in_headings = headings.best_two()

    lines = [readable.line_at(found.start) for found in in_body if found.share]
    for found in in_headings:
        if found.share:
            heading_index = headings.text.count("\n", 0, found.start)
            lines.append(readable.heading_lines[heading_index])
    return lines


def _cut_summary(readable: Readable, line: int, query: Query) -> str:
    """Cut a summary from a passage and its neighbours, centred on the query's words. `…` marks a truncated end."""
    passage = readable.passages[line]
    is_heading = line in readable.heading_lines
    # A heading with only subheadings under it is summed up by them.
    runs_into_subsections = is_heading and line + 1 in readable.heading_lines and not readable.has_parts
    earlier = _neighbours(readable, line, -1, _MAX_CHARS_BEFORE, across_sections=False)
    later = _neighbours(readable, line, 1, _SUMMARY_CHARS, across_sections=runs_into_subsections)
    before = "".join(reversed(earlier))
    text = "".join([before, passage, *later]).rstrip()

    focus_start = 0
    if is_heading:
        focus_end = 0
    elif len(passage) <= _MAX_UNCUT_PASSAGE_CHARS:
        focus_end = len(passage)
    else:
        focus_start, focus_end = _densest_span(passage, query)
    focus_chars = focus_end - focus_start
    focus_offset = len(before) + focus_start
    context_chars = max(_SUMMARY_CHARS - focus_chars, _MIN_CONTEXT_CHARS)
    length = focus_chars + context_chars

    centred_start = focus_offset - context_chars // 2
    latest_start = len(text) - length
    start = max(0, min(centred_start, latest_start))
    start = _next_sentence_start(text, start, focus_offset)
    end = start + length

    summary = " ".join(text[start:end].split())
    if start > 0:
        summary = "…" + summary
    if end < len(text):
        summary += "…"
    return summary


def _neighbours(
    readable: Readable, line: int, step: int, max_chars: int, *, across_sections: bool
) -> list[str]:
    """Return the passages next to the one on `line`, nearest first, until their total length exceeds `max_chars`.

    `step` is 1 for the following passages, and -1 for the preceding ones.
    """
    starts = readable.passage_starts
    if starts[line] < 0:  # The author's summary has no neighbours in the content.
        return []
    section_number = readable.section_number(starts[line])
    passages = []
    chars = 0
    other = line + step
    while 0 <= other < len(starts) and chars <= max_chars:
        # Boilerplate and the author's summary are stored last, out of the content's order.
        is_in_order = (starts[other] - starts[other - step]) * step > 0
        if not is_in_order or starts[other] < 0:
            break
        if not across_sections and readable.section_number(starts[other]) != section_number:
            break
        passage = readable.passages[other]
        passages.append(passage)
        chars += len(passage)
        other += step
    return passages


def _densest_span(passage: str, query: Query) -> Span:
    """Return the short stretch of a passage that contains the most different words of a query."""
    spans = match_spans(passage, query)[:_MAX_SPANS_COMPARED]
    densest = (0, 0)
    max_word_count = 0
    for index, (cluster_start, first_end) in enumerate(spans):
        cluster = [(start, end) for start, end in spans[index:] if end - cluster_start <= _MAX_CLUSTER_CHARS]
        if not cluster:
            cluster = [(cluster_start, first_end)]
        words = {passage[start:end].lower() for start, end in cluster}
        if len(words) > max_word_count:
            max_word_count = len(words)
            densest = (min(start for start, _ in cluster), max(end for _, end in cluster))
    return densest


def _next_sentence_start(text: str, start: int, limit: int) -> int:
    """Move `start` forward to the next start of a Chinese sentence, unless there is none at or before `limit`."""
    if start == 0:
        return 0
    sentence_starts = []
    for full_stop in "。！？":
        offset = text.find(full_stop, start - 1, limit)
        if offset >= 0:
            sentence_starts.append(offset + 1)
    return min(sentence_starts, default=start)
