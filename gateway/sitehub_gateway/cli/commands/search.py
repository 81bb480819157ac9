"""The `search` and `get` commands, which call the gateway's own tools and print the replies."""

import logging
from json import loads
from typing import TYPE_CHECKING, Any

from sitehub_core.model import outage
from sitehub_core.model.arguments import Arguments
from sitehub_core.model.errors import RequestError
from sitehub_gateway.cli.options import DEFAULT_CONFIG_OPTIONS, ConfigOptions, FlagOption, TextOption
from sitehub_gateway.cli.output.plain import print_json

if TYPE_CHECKING:
    from sitehub_gateway.cli.session import SiteChooser
    from sitehub_gateway.config import Config
    from sitehub_gateway.hub import Hub
    from sitehub_gateway.hub.cached_site import CachedSite


def search(
    *keyword: str,
    site: TextOption = "",
    sites: TextOption = "",
    limit: int | None = None,
    offset: int | None = None,
    tag: TextOption = "",
    since: TextOption = "",
    until: TextOption = "",
    sort: TextOption = "",
    also: TextOption = "",
    like: TextOption = "",
    without: TextOption = "",
    state: TextOption = "",
    count_by: TextOption = "",
    json: FlagOption = False,
    options: ConfigOptions = DEFAULT_CONFIG_OPTIONS,
) -> None:
    """Search your sites, as an assistant would. With no keyword, show each site's size and newest items.

    Parameters
    ----------
    keyword
        Words, a question, or up to 50 addresses. Put -- before a word that starts with a hyphen.
    site
        Search only the site with this code, such as blog.
    sites
        Search only the sites with these codes, separated by commas.
    limit
        The number of results for each site, from 1 to 20.
    offset
        The number of results to skip. Needs --site.
    tag
        Show only items with this tag or category.
    since
        Show only items updated since a date, or within a span such as 7d.
    until
        The last day, month or year to include. If given, both --since and --until use the publication date.
    sort
        The order of the results: relevance, newest or oldest.
    also
        Other ways to word the same search, separated by |.
    like
        Find items on the same subject as an item (blog:42, or its address) or a passage.
    without
        Leave out items that have any of these words, separated by |.
    state
        Show only questions that are unanswered, unsolved or solved.
    count_by
        Count the matching items by year, month or tag, in place of listing them.
    json
        Print the JSON reply that an assistant would get.
    """
    if offset and not site:
        raise RequestError("--offset works on one site; add --site CODE")
    if site and sites:
        raise RequestError("--site and --sites cannot be used together; choose one")
    # The item in --like may be on another site than the one that is searched.
    only_site = site if site and not like else None
    config = options.load(only_site, min_log_level="warning")
    words = " ".join(keyword)
    arguments = {
        "site": site,
        "sites": sites,
        "keyword": words,
        "limit": limit,
        "offset": offset,
        "tag": tag,
        "since": since,
        "until": until,
        "sort": sort,
        "also": also,
        "like": like,
        "without": without,
        "state": state,
        "count_by": count_by,
    }
    # Check the arguments now, so that a mistake is reported without waiting for the indexes to be built.
    parsed = Arguments(arguments, list(arguments))
    try:
        request = parsed.search_request(default_limit=1)
    except RequestError as error:
        from sitehub_gateway.cli.usage import with_example

        raise RequestError(with_example(str(error), "search")) from None

    if site:
        tool = "search_content"
        codes = [site]
    else:
        tool = "search_all"
        codes = parsed.codes("sites")

    def sites_needed(hub: "Hub") -> "list[CachedSite]":
        searched = hub.chosen(codes, only_questions=bool(state))
        return list(hub.sites.values()) if like else searched

    reply = _call_tool(config, tool, arguments, wait_for=sites_needed)
    if json:
        print_json(reply)
    else:
        from sitehub_gateway.cli.output.replies import show_search

        show_search(reply, request, config.hub.synonyms)
    if not reply["sites"]:  # No site answered.
        raise SystemExit(1)


def get(
    item: str,
    /,
    *ids: str,
    max_len: int | None = None,
    offset: int | None = None,
    section: TextOption = "",
    keyword: TextOption = "",
    json: FlagOption = False,
    options: ConfigOptions = DEFAULT_CONFIG_OPTIONS,
) -> None:
    """Print the text of an item, such as a post that a search found, or of up to ten.

    Parameters
    ----------
    item
        The item's address, or CODE:ID such as blog:12, or a site's code with the ids after it.
    ids
        After a site's code: ids as a search shows them, or / for the site's contents. Otherwise: further items.
        Several items share --max-len.
    max_len
        The number of characters to print, up to 15000.
    offset
        The number of characters to skip, to continue a long item.
    section
        Print the section with this heading.
    keyword
        Print the part of the item that best matches these words.
    json
        Print the JSON reply that an assistant would get.
    """
    from sitehub_gateway.cli.item_arguments import ItemArguments

    items = ItemArguments.parse([item, *ids])
    config = options.load(items.only_site, min_log_level="warning")
    arguments = {
        "site": items.code,
        "item_id": items.item_id,
        "max_len": max_len,
        "offset": offset,
        "section": section,
        "keyword": keyword,
    }

    def sites_needed(hub: "Hub") -> "list[CachedSite]":
        if items.needs_index:
            return [site for site in hub.sites.values() if site.is_ours or items.only_site]
        # An id is read from the source and needs no index, so only a site with a process to start is waited for.
        return _sites_in_other_processes(hub)

    reply = _call_tool(config, "get_content", arguments, wait_for=sites_needed)
    if json:
        print_json(reply)
    else:
        from sitehub_gateway.cli.output.replies import show_items

        show_items(reply, keyword)
    if any("error" in item for item in reply.get("items", ())):
        raise SystemExit(1)


def _sites_in_other_processes(hub: "Hub") -> "list[CachedSite]":
    """Return the sites that do not run in the gateway's own process: child processes and outside servers."""
    sites = []
    for site in hub.sites.values():
        is_child_process = site.config.settings.transport == "stdio"
        if is_child_process or not site.config.source_class:
            sites.append(site)
    return sites


def _call_tool(
    config: "Config", tool_name: str, arguments: dict[str, Any], wait_for: "SiteChooser"
) -> dict[str, Any]:
    """Start a gateway, wait for the sites that `wait_for` picks, call one tool, and return its parsed JSON reply."""
    from sitehub_core.model.wire import CallMeta
    from sitehub_gateway.cli.session import open_hub, run_async
    from sitehub_gateway.server import build_gateway_tools

    _reject_undecodable(arguments)
    # The reply says which sites are down, so the log need not.
    for handler in logging.root.handlers:
        handler.addFilter(lambda record: record.name != outage.__name__)

    async def call() -> str:
        async with open_hub(config, wait_for) as hub:
            tool = build_gateway_tools(hub)[tool_name]
            answer = await tool.answer(arguments, CallMeta())
            return answer.text

    reply: dict[str, Any] = loads(run_async(call))
    return reply


def _reject_undecodable(arguments: dict[str, Any]) -> None:
    """Raise `RequestError` if a command-line argument has bytes that are not valid in the locale's encoding."""
    from sitehub_core.text.decoding import UNENCODABLE

    for name, value in arguments.items():
        # Python hands such bytes over as lone surrogates.
        if UNENCODABLE.search(str(value)):
            raise RequestError(f"{name} is not in the locale's encoding; set the terminal and LANG to UTF-8")
