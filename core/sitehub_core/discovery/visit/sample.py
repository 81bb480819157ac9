"""Reading a site through its tools, and choosing the items whose pages are worth opening."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import anyio

from sitehub_core.discovery.visit.passages import shortcodes_in
from sitehub_core.discovery.visit.served import ServedSite
from sitehub_core.model.errors import HubError
from sitehub_core.model.limits import MAX_OFFSET, MAX_PAGE_CHARS, MAX_RESULTS
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta

Result = dict[str, Any]

SAMPLE_SIZE = 50
MAX_COMPARED_CHARS = 150_000
_MOST_ANCHORS = 12
_SURVEY_S = 30
_HIDING_WORDS = ("可见", "隐藏", "提取码", "密码", "付费", "会员", "hide", "secret", "members", "password")
_HIDING = re.compile("|".join(_HIDING_WORDS), re.IGNORECASE)


async def listed(site: ServedSite) -> list[Result]:
    """The newest items. If the site has more than a listing reaches, first those that speak of hiding."""
    newest: list[Result] = []
    for offset in range(0, MAX_OFFSET + 1, MAX_RESULTS):
        page = await _found(site, SearchRequest(limit=MAX_RESULTS, offset=offset))
        newest += page
        if len(page) < MAX_RESULTS:
            break
    else:
        for word in _HIDING_WORDS:
            newest[:0] = await _found(site, SearchRequest(word, limit=MAX_RESULTS))
    return list({result["id"]: result for result in newest}.values())


async def chosen(site: ServedSite, results: Sequence[Result]) -> list[Result]:
    """All of a small site. Of a large one, the likeliest to hide something, and the rest evenly spread."""
    if len(results) <= SAMPLE_SIZE:
        return list(results)
    signs: dict[str, set[str]] = {}
    with anyio.move_on_after(_SURVEY_S):
        for result in results:
            try:
                content, _ = await content_of(site, result["id"])
            except HubError:
                continue
            signs[result["id"]] = {f"[{name}]" for name in shortcodes_in(content)}
            signs[result["id"]].update(word.lower() for word in _HIDING.findall(content))
    suspects = _by_turns([result for result in results if signs.get(result["id"])], signs)
    suspects = suspects[: SAMPLE_SIZE * 4 // 5]
    taken = {result["id"] for result in suspects}
    others = [result for result in results if result["id"] not in taken]
    room = SAMPLE_SIZE - len(suspects)
    return suspects + [others[place * len(others) // room] for place in range(room)]


def _by_turns(results: Sequence[Result], signs: dict[str, set[str]]) -> list[Result]:
    """One item for each sign, then a second, so that a common shortcode cannot crowd out a rare one."""
    seen, turns = Counter[str](), dict[str, int]()
    for result in results:
        seen.update(signs[result["id"]])
        turns[result["id"]] = min(seen[sign] for sign in signs[result["id"]])
    return sorted(results, key=lambda result: turns[result["id"]])


async def content_of(site: ServedSite, item_id: str) -> tuple[str, bool]:
    """The text that is served, up to the limit, and whether that is all of it."""
    content, offset = "", 0
    while len(content) < MAX_COMPARED_CHARS:
        page = await _read(site, ReadRequest(item_id, MAX_PAGE_CHARS, offset))
        content += page["content"]
        if "next_offset" not in page:
            return content, True
        offset = page["next_offset"]
    return content.rpartition("\n\n")[0], False


async def section_links(site: ServedSite, item_id: str) -> list[str]:
    """The links of its sections. Headings with punctuation come first, since their anchors go wrong most."""
    outline = (await _read(site, ReadRequest(item_id, max_len=1))).get("outline", [])
    headings = sorted(outline, key=str.isalnum)[:_MOST_ANCHORS]
    sections = [await _read(site, ReadRequest(item_id, max_len=1, section=heading)) for heading in headings]
    return [section["url"] for section in sections if section["url"]]


async def _found(site: ServedSite, request: SearchRequest) -> list[Result]:
    outcome = await site.search(request, CallMeta())
    if not outcome.response:
        raise HubError(f"listing its items failed: {outcome.error}")
    return outcome.response.results


async def _read(site: ServedSite, request: ReadRequest) -> Result:
    outcome = await site.read(request, CallMeta())
    if not outcome.response:
        raise HubError(str(outcome.error))
    return outcome.response.results[0]
