"""`search` and `get`: the gateway's own tools, with output for people."""

import logging
from collections.abc import Callable, Iterable
from json import loads
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from sitehub_core.model import outage
from sitehub_core.model.errors import RequestError
from sitehub_core.model.requests import Arguments
from sitehub_gateway.cli.options import DEFAULTS, ConfigOptions, Flag, Text, print_json

if TYPE_CHECKING:
    from sitehub_gateway.config import Config
    from sitehub_gateway.hub import Hub
    from sitehub_gateway.hub.cache import CachedSite


def search(
    *keyword: str,
    site: Text = "",
    sites: Text = "",
    limit: int | None = None,
    offset: int | None = None,
    tag: Text = "",
    since: Text = "",
    until: Text = "",
    sort: Text = "",
    also: Text = "",
    json: Flag = False,
    options: ConfigOptions = DEFAULTS,
) -> None:
    """Search the sites through the gateway. With no keyword, show each site's size and newest items.

    Parameters
    ----------
    keyword
        Words or a question. Put -- before a word that starts with a hyphen.
    site
        Search only this site.
    sites
        Search only these sites, separated by commas.
    limit
        Results for each site, from 1 to 20.
    offset
        Results to skip. Needs --site.
    tag
        Only this tag or category.
    since
        Only items updated since a date, or within a span such as 7d.
    until
        The last day, month or year to include. With it, both go by the date of publication.
    sort
        relevance, newest or oldest.
    also
        Other wordings of the same need, separated by |.
    json
        Print the tool's reply as it is.
    """
    if not site and offset:
        raise RequestError("--offset works on one site; add --site CODE")
    if site and sites:
        raise RequestError("--site and --sites cannot be used together; choose one")
    config, words = options.load(site or None, least_level="warning"), " ".join(keyword)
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
    }
    given = Arguments(arguments, list(arguments))
    given.search_request(1)  # A mistake need not wait for a first build.
    named = [site] if site else given.codes("sites")
    reply = _call(
        config, "search_content" if site else "search_all", arguments, lambda hub: hub.chosen(named)
    )
    if json:
        print_json(reply)
    else:
        from sitehub_gateway.cli.output.replies import show_search

        show_search(reply, words, config.hub.synonyms)
    if not reply["sites"]:
        raise SystemExit(1)


def get(
    code: str,
    item_id: Annotated[str, Parameter(name="ID")],
    /,
    *,
    max_len: int | None = None,
    offset: int | None = None,
    section: Text = "",
    keyword: Text = "",
    json: Flag = False,
    options: ConfigOptions = DEFAULTS,
) -> None:
    """Read one item.

    Parameters
    ----------
    code
        The site's code.
    item_id
        The id that a search showed.
    max_len
        Characters in one page, up to 15000.
    offset
        Where the page starts.
    section
        Read this heading.
    keyword
        Read around the best match of these words.
    json
        Print the tool's reply as it is.
    """
    config = options.load(code, least_level="warning")
    arguments = {
        "site": code,
        "item_id": item_id,
        "max_len": max_len,
        "offset": offset,
        "section": section,
        "keyword": keyword,
    }
    # A read goes to the source, so it waits only for a site that has a process to start.
    starting = [
        name
        for name, entry in config.sites.items()
        if entry.settings.transport == "stdio" or not entry.source_class
    ]
    reply = _call(config, "get_content", arguments, lambda hub: [hub.sites[name] for name in starting])
    if json:
        print_json(reply)
    else:
        from sitehub_gateway.cli.output.replies import show_item

        show_item(reply, keyword)


def _call(
    config: "Config", tool: str, arguments: dict[str, Any], wait_for: "Callable[[Hub], Iterable[CachedSite]]"
) -> dict[str, Any]:
    from sitehub_core.model.wire import CallMeta
    from sitehub_core.text.decoding import UNENCODABLE
    from sitehub_gateway.cli.session import ready_hub, run
    from sitehub_gateway.server import gateway_tools

    for name, value in arguments.items():
        if UNENCODABLE.search(str(value)):  # How Python hands over bytes that it could not decode.
            raise RequestError(f"{name} is not in the locale's encoding; set the terminal and LANG to UTF-8")
    for handler in logging.root.handlers:  # The reply says which sites are down, so the log need not.
        handler.addFilter(lambda record: record.name != outage.__name__)

    async def call() -> str:
        async with ready_hub(config, wait_for) as hub:
            return (await gateway_tools(hub)[tool].answer(arguments, CallMeta())).text

    reply: dict[str, Any] = loads(run(call))
    return reply
