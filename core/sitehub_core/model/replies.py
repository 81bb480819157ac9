"""Build the tool replies that an AI assistant reads. The gateway and a single site's MCP server share this code."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby, islice
from typing import Any

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import MAX_REPLY_CHARS, MAX_USES_PER_ADDRESS
from sitehub_core.model.requests import SearchRequest
from sitehub_core.model.wire import ReplyMeta
from sitehub_core.text.addresses import read_address, written_addresses

_OVERVIEW_HINT = "No keyword was given, so these are the newest items. Pass a keyword to search."
_TRIMMED_HINT = (
    "The lowest results were left out to keep the reply short. Ask for fewer sites or a lower limit."
)
_ADDRESS_AS_WORDS_HINT = "To find the items at that address or linking to it, search for the address alone."
_COUNTS_DO_NOT_FIT = "its counts do not fit in this reply; ask this site alone, or narrow the dates"
_MAX_TAGS_CHARS = 500
_MAX_UNKNOWN_WORDS_CHARS = 300

dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode

_Object = Mapping[str, Any]
_AddressUses = Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class Reply:
    """The reply to a tool call: the text for the AI assistant, and the `meta` that only a gateway reads."""

    text: str
    meta: ReplyMeta | None = None
    stale: bool = False
    picture: str = ""
    """The item's picture as a JPEG in base64, if it was asked for."""


def without_picture(page: _Object, reason: str) -> dict[str, Any]:
    """Return a copy of a `get_content` result, with a hint that says why the requested picture is missing."""
    hint = f"No picture: {reason}. {page.get('hint', '')}"
    return {**page, "hint": hint.rstrip()}


def local_time(timestamp: float) -> str:
    """Format a Unix time as ISO 8601, in this machine's time zone."""
    return datetime.fromtimestamp(timestamp).astimezone().isoformat(timespec="seconds")


def stale_notice(site: str, error: str, as_of: float) -> dict[str, Any]:
    """Return an element for a reply's `errors` list, warning that a site's results may be out of date."""
    return {"site": site, "error": error, "stale": True, "as_of": local_time(as_of)}


def too_old(problem: str) -> SourceError:
    """Return the error for a site that is down, when its last good data is too old to serve (over `max_stale_s`)."""
    return SourceError(f"{problem}; the last good copy is older than max_stale_s, so it is not served")


def search_reply(
    request: SearchRequest,
    results: Sequence[_Object],
    sites: Mapping[str, _Object],
    errors: Sequence[_Object],
    known_tags: Sequence[str] = (),
    unknown_words: Sequence[str] = (),
    refused: Collection[str] = (),
    corrected: Mapping[str, str] | None = None,
    firsts: Sequence[_Object] = (),
    address_uses: Mapping[str, _AddressUses] | None = None,
) -> str:
    """Write the JSON reply to a search, with a hint on what to try next, in at most `MAX_REPLY_CHARS` characters.

    `refused` names the sites in `errors` that rejected the request itself, so that asking them again is useless.
    `firsts` holds each site's best result. Those are the last to be left out of a reply that is too long.
    `address_uses` has, by site, the ids of the items that are at each of the request's addresses or link to it.
    """
    reply: dict[str, Any] = {}
    if corrected:
        reply["corrected"] = corrected
    lists_addresses = request.lists_addresses and bool(address_uses)
    if lists_addresses:
        reply["addresses"] = _list_uses(request.addresses, address_uses or {})
    reply["results"] = list(results)
    reply["sites"] = sites
    if errors:
        reply["errors"] = errors

    if lists_addresses and errors:
        hint = "The sites in errors were not fully checked, so an address with no items may still be in use there."
    elif known_tags:
        hint = f"No item has that tag. The commonest are: {', '.join(known_tags)[:_MAX_TAGS_CHARS]}."
    else:
        hint = _next_step(request, results, sites, errors, refused)
        has_whole_match = any(not result.get("partial") for result in results)
        # Naming the words lets a model tell a word that it should replace from a subject that is not covered.
        if unknown_words and not errors and not has_whole_match:
            hint = f"{hint} No item has: {', '.join(unknown_words)[:_MAX_UNKNOWN_WORDS_CHARS]}.".lstrip()
        if not has_whole_match and _has_address_among_words(request.keyword):
            hint = f"{hint} {_ADDRESS_AS_WORDS_HINT}".lstrip()
    if hint:
        reply["hint"] = hint

    text = dumps(reply)
    if len(text) <= MAX_REPLY_CHARS:
        return text
    return _trim(reply, MAX_REPLY_CHARS, firsts)


def _has_address_among_words(keyword: str) -> bool:
    return any(written_addresses(keyword)) and not read_address(keyword)


def _list_uses(addresses: Sequence[str], uses_by_site: Mapping[str, _AddressUses]) -> dict[str, list[str]]:
    """Return each address as it was typed, with the `site:id` of every item that is at it or links to it."""
    listed: dict[str, list[str]] = {address: [] for address in addresses}
    for code, uses in uses_by_site.items():
        for address in addresses:
            listed[address] += [f"{code}:{item_id}" for item_id in uses.get(address, ())]
    return listed


def _trim(reply: dict[str, Any], max_chars: int, firsts: Sequence[_Object]) -> str:
    """Shorten a search reply to `max_chars`, and return it as JSON.

    Oversized results are dropped first, and then the lowest-ranked ones. Those in `firsts` are dropped last.
    """
    results = [result for result in reply["results"] if len(dumps(result)) < max_chars // 2]
    reply["results"] = results
    reply["hint"] = _TRIMMED_HINT
    excess = len(dumps(reply)) - max_chars
    by_importance = sorted(results, key=lambda result: result not in firsts)
    while excess > 0 and by_importance:
        dropped = by_importance.pop()
        results.remove(dropped)
        excess -= len(dumps(dropped)) + len(",")
    if excess > 0 and "addresses" in reply:
        _trim_address_uses(reply, max_chars)
    if excess > 0:
        _trim_counts(reply, max_chars)
    return dumps(reply)


def _trim_address_uses(reply: dict[str, Any], max_chars: int) -> None:
    """Name fewer items for each address until a reply fits. Each site that uses an address keeps one."""
    for per_site in reversed(range(1, MAX_USES_PER_ADDRESS)):
        if len(dumps(reply)) <= max_chars:
            return
        reply["hint"] = (
            f"To fit, results were left out, and an address lists at most {per_site} of a site's items."
        )
        for address, names in reply["addresses"].items():
            kept: list[str] = []
            for _, of_one_site in groupby(names, key=lambda name: name.partition(":")[0]):
                kept += islice(of_one_site, per_site)
            reply["addresses"][address] = kept


def _trim_counts(reply: dict[str, Any], max_chars: int) -> None:
    """Replace the longest counts with an error until a reply fits. A part of a site's counts would pass for all."""
    sites = reply["sites"] = dict(reply["sites"])
    counted = [code for code in sites if "counts" in sites[code]]
    counted.sort(key=lambda code: len(dumps(sites[code])))
    while counted and len(dumps(reply)) > max_chars:
        code = counted.pop()
        del sites[code]
        reply["errors"] = [*reply.get("errors", ()), {"site": code, "error": _COUNTS_DO_NOT_FIT}]
        reply.pop("hint", None)


def _next_step(
    request: SearchRequest,
    results: Sequence[_Object],
    sites: Mapping[str, _Object],
    errors: Sequence[_Object],
    refused: Collection[str],
) -> str:
    """Return the hint that tells an AI assistant what to try after a search, or "" if no hint is needed."""
    if results:
        if request.is_filtered and all(result.get("partial") for result in results):
            return f"No item has every word: {', or '.join(_ways_to_widen(request))}."
        lists_newest = request.is_browsing and not request.oldest_first
        return _OVERVIEW_HINT if lists_newest else ""
    if request.count_by and any(site.get("matches") for site in sites.values()):
        return ""
    has_failed_site = any(not error.get("stale") and error["site"] not in refused for error in errors)
    if not sites and refused and not has_failed_site:
        return "No site takes this request; change it as errors says."
    if not sites and errors:
        return "No site could answer; see errors, and try again shortly."
    if request.offset and not request.count_by:
        return "There are no results at this offset. Lower it."
    has_unlistable_site = any(site.get("items", 0) is None for site in sites.values())
    if has_unlistable_site and request.is_browsing:
        return "A site whose items is null lists nothing without a keyword. Pass one."
    advice = _ways_to_widen(request)
    if has_failed_site:
        advice.append("ask the sites in errors again")
    if not advice:
        return "There are no items."
    return f"Nothing found: {', or '.join(advice)}."


def _ways_to_widen(request: SearchRequest) -> list[str]:
    advice = []
    if request.like:
        advice.append("no item is close to that subject; try its key terms as a keyword")
    elif read_address(request.keyword):
        which = (
            "those addresses or links to them" if request.lists_addresses else "that address or links to it"
        )
        advice.append(f"no item is at {which}; try the name of what it is about")
    elif request.keyword:
        advice.append("try fewer or other words, or the term in the other language")
    if '"' in request.keyword or "“" in request.keyword:
        advice.append("drop the quotes, which ask for the exact phrase")
    if request.is_filtered:
        advice.append(f"leave out {' and '.join(request.filter_names)}")
    return advice
