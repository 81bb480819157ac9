"""The answers of several sites to one search, and the reply that the gateway writes from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sitehub_core.model.replies import search_reply
from sitehub_core.model.requests import SearchRequest
from sitehub_core.model.wire import ReplyMeta
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.hub.cached_site import CachedSite, SiteResult


@dataclass(frozen=True, slots=True)
class FanOut:
    """One search of several sites: the request as it was finally sent, and each site's result."""

    request: SearchRequest
    results: Sequence[SiteResult]
    corrections: Mapping[str, str] = field(default_factory=dict)
    """The typos that were corrected in the request, each with its correction."""

    @property
    def responses(self) -> list[SiteResponse]:
        """The responses of the sites that answered."""
        return [result.response for result in self.results if result.response]


def write_reply(fan_out: FanOut, ranked: Sequence[dict[str, Any]], sites: Mapping[str, CachedSite]) -> str:
    """Write the reply to a search, given its results in their final order."""
    summaries: dict[str, dict[str, Any]] = {}
    errors: list[dict[str, Any]] = []
    address_uses = {}
    for result in fan_out.results:
        if result.response is None:
            errors.append({"site": result.site, "error": str(result.error)})
            continue
        summary = result.response.summary
        if fan_out.request.is_browsing:
            summary = {"name": sites[result.site].config.name, **summary}
        if fan_out.request.like:
            kept = sum(hit["site"] == result.site for hit in ranked)
            if kept < len(result.response.results):  # The merge judged the rest unrelated.
                summary = {**summary, "matches": kept}
        summaries[result.site] = summary
        errors += result.response.errors
        address_uses[result.site] = result.response.meta.address_uses

    firsts: dict[str, dict[str, Any]] = {}
    for hit in ranked:
        firsts.setdefault(hit["site"], hit)
    metas = [response.meta for response in fan_out.responses]
    has_matches = any(summary.get("matches") for summary in summaries.values())
    return search_reply(
        fan_out.request,
        ranked,
        summaries,
        errors,
        known_tags=[] if ranked or has_matches else _tags_to_suggest(metas),
        unknown_words=_words_unknown_everywhere(metas),
        refused=[result.site for result in fan_out.results if result.outcome == "refused"],
        corrected=fan_out.corrections,
        firsts=list(firsts.values()),
        address_uses=address_uses,
    )


def _tags_to_suggest(metas: Sequence[ReplyMeta]) -> list[str]:
    """Return the sites' commonest tags, to suggest when no site has the tag that a search asked for.

    Return an empty list if some site does have that tag.
    """
    tags = []
    for meta in metas:
        if meta.frequencies and not meta.known_tags:
            return []
        tags += meta.known_tags
    return list(dict.fromkeys(tags))


def _words_unknown_everywhere(metas: Sequence[ReplyMeta]) -> list[str]:
    if not metas:
        return []
    words = metas[0].unknown_words
    for meta in metas[1:]:
        words = [word for word in words if word in meta.unknown_words]
    return words
