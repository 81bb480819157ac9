"""Build the tool replies that an AI assistant reads. The gateway and a single site's MCP server share this code."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import MAX_REPLY_CHARS
from sitehub_core.model.requests import SearchRequest
from sitehub_core.model.wire import ReplyMeta
from sitehub_core.text.addresses import read_address

_OVERVIEW_HINT = "No keyword was given, so these are the newest items. Pass a keyword to search."
_TRIMMED_HINT = (
    "The lowest results were left out to keep the reply short. Ask for fewer sites or a lower limit."
)
_MAX_TAGS_CHARS = 500
_MAX_UNKNOWN_WORDS_CHARS = 300

dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode

_Object = Mapping[str, Any]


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
    max_chars: int | None = MAX_REPLY_CHARS,
    known_tags: Sequence[str] = (),
    unknown_words: Sequence[str] = (),
    refused: Collection[str] = (),
    corrected: Mapping[str, str] | None = None,
    firsts: Sequence[_Object] = (),
) -> str:
    """Write the JSON reply to a search, with a hint on what to try next, in at most `max_chars` characters.

    `refused` names the sites in `errors` that rejected the request itself, so that asking them again is useless.
    `firsts` holds each site's best result. Those are the last to be left out of a reply that is too long.
    """
    reply: dict[str, Any] = {}
    if corrected:
        reply["corrected"] = corrected
    reply["results"] = list(results)
    reply["sites"] = sites
    if errors:
        reply["errors"] = errors

    if known_tags:
        hint = f"No item has that tag. The commonest are: {', '.join(known_tags)[:_MAX_TAGS_CHARS]}."
    else:
        hint = _next_step(request, results, sites, errors, refused)
        has_whole_match = any(not result.get("partial") for result in results)
        # Naming the words lets a model tell a word that it should replace from a subject that is not covered.
        if unknown_words and not errors and not has_whole_match:
            hint = f"{hint} No item has: {', '.join(unknown_words)[:_MAX_UNKNOWN_WORDS_CHARS]}.".lstrip()
    if hint:
        reply["hint"] = hint

    text = dumps(reply)
    if max_chars is None or len(text) <= max_chars:
        return text
    return _trim(reply, max_chars, firsts)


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
    return dumps(reply)


def _next_step(
    request: SearchRequest,
    results: Sequence[_Object],
    sites: Mapping[str, _Object],
    errors: Sequence[_Object],
    refused: Collection[str],
) -> str:
    """Return the hint that tells an AI assistant what to try after a search, or "" if no hint is needed."""
    if results:
        lists_newest = not request.keyword and not request.oldest_first
        return _OVERVIEW_HINT if lists_newest else ""
    has_failed_site = any(not error.get("stale") and error["site"] not in refused for error in errors)
    if not sites and refused and not has_failed_site:
        return "No site takes this request; change it as errors says."
    if not sites and errors:
        return "No site could answer; see errors, and try again shortly."
    if request.offset:
        return "There are no results at this offset. Lower it."
    has_unlistable_site = any(site.get("items", 0) is None for site in sites.values())
    if has_unlistable_site and not request.keyword:
        return "A site whose items is null lists nothing without a keyword. Pass one."
    advice = _ways_to_widen(request)
    if has_failed_site:
        advice.append("ask the sites in errors again")
    if not advice:
        return "There are no items."
    return f"Nothing found: {', or '.join(advice)}."


def _ways_to_widen(request: SearchRequest) -> list[str]:
    advice = []
    if read_address(request.keyword):
        advice.append("no item is at that address or links to it; try the name of what it is about")
    elif request.keyword:
        advice.append("try fewer or other words, or the term in the other language")
    if '"' in request.keyword or "“" in request.keyword:
        advice.append("drop the quotes, which ask for the exact phrase")
    filters = [name for name in ("tag", "since", "until") if getattr(request, name)]
    if filters:
        advice.append(f"leave out {' and '.join(filters)}")
    return advice
