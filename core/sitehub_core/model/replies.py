"""The replies that a model reads. A site's own server and the gateway build them the same way."""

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

dumps = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


@dataclass(frozen=True, slots=True)
class Reply:
    """A tool's answer: the text that a model reads, and what only a gateway does."""

    text: str
    meta: ReplyMeta | None = None
    stale: bool = False
    picture: str = ""
    """A JPEG, in base64."""


def without_picture(page: Mapping[str, Any], reason: str) -> dict[str, Any]:
    """A page of `get_content` whose picture was asked for, and cannot be had."""
    return {**page, "hint": f"No picture: {reason}. {page.get('hint', '')}".rstrip()}


def local_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp).astimezone().isoformat(timespec="seconds")


def stale_notice(site: str, error: str, as_of: float) -> dict[str, Any]:
    return {"site": site, "error": error, "stale": True, "as_of": local_time(as_of)}


def too_old(problem: str) -> SourceError:
    return SourceError(f"{problem}; the last good copy is older than max_stale_s, so it is not served")


def search_reply(
    request: SearchRequest,
    results: Sequence[Mapping[str, Any]],
    sites: Mapping[str, Mapping[str, Any]],
    errors: Sequence[Mapping[str, Any]],
    max_chars: int | None = MAX_REPLY_CHARS,
    known_tags: Sequence[str] = (),
    unknown_words: Sequence[str] = (),
    refused: Collection[str] = (),
    corrected: Mapping[str, str] | None = None,
    firsts: Sequence[Mapping[str, Any]] = (),
) -> str:
    """`refused` names the sites in `errors` that would answer the same request the same way again.

    `firsts` are the sites' own first results, which are the last to be left out of a reply that is too long.
    """
    reply: dict[str, Any] = {"corrected": corrected} if corrected else {}
    reply |= {"results": list(results), "sites": sites}
    if errors:
        reply["errors"] = errors
    if known_tags:
        reply["hint"] = f"No item has that tag. The commonest are: {', '.join(known_tags)[:500]}."
    elif hint := _hint(request, results, sites, errors, refused):
        reply["hint"] = hint
    # This tells a word to replace from a subject that is not covered.
    if unknown_words and not errors and not known_tags and all(result.get("partial") for result in results):
        reply["hint"] = f"{reply.get('hint', '')} No item has: {', '.join(unknown_words)[:300]}.".lstrip()
    text = dumps(reply)
    if max_chars is None or len(text) <= max_chars:
        return text
    reply["hint"] = _TRIMMED_HINT
    reply["results"] = [result for result in results if len(dumps(result)) < max_chars // 2]
    excess = len(dumps(reply)) - max_chars
    for result in sorted(reply["results"], key=lambda result: result not in firsts)[::-1]:
        if excess > 0:
            reply["results"].remove(result)
            excess -= len(dumps(result)) + 1
    return dumps(reply)


def _hint(
    request: SearchRequest,
    results: Sequence[Mapping[str, Any]],
    sites: Mapping[str, Mapping[str, Any]],
    errors: Sequence[Mapping[str, Any]],
    refused: Collection[str],
) -> str:
    if results:
        return "" if request.keyword or request.oldest_first else _OVERVIEW_HINT
    failed = [error for error in errors if not error.get("stale") and error["site"] not in refused]
    if refused and not failed and not sites:
        return "No site takes this request; change it as errors says."
    if errors and not sites:
        return "No site could answer; see errors, and try again shortly."
    if request.offset:
        return "There are no results at this offset. Lower it."
    if not request.keyword and any(site.get("items", 0) is None for site in sites.values()):
        return "A site whose items is null lists nothing without a keyword. Pass one."
    advice = ["try fewer or other words, or the term in the other language"] if request.keyword else []
    if read_address(request.keyword):
        advice = ["no item is at that address or links to it; try the name of what it is about"]
    if '"' in request.keyword or "“" in request.keyword:
        advice.append("drop the quotes, which ask for the exact phrase")
    if filters := " and ".join(name for name in ("tag", "since", "until") if getattr(request, name)):
        advice.append(f"leave out {filters}")
    if failed:
        advice.append("ask the sites in errors again")
    return f"Nothing found: {', or '.join(advice)}." if advice else "There are no items."
