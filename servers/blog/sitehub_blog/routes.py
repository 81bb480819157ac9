"""Links that follow a site's own routes, for an application such as Typecho that has no address for every site."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from sitehub_core.sources.sql import Row

_DEFAULT_OFFSET_S = 8 * 3600


def routed_path(post: Row, terms: Sequence[Row]) -> str:
    """The post's path. Its column `route` applies unless the site's options have another."""
    options, post_type, slug = post.site_options, post.line("post_type"), post.line("slug")
    offset_s = int(options.get("timezone") or _DEFAULT_OFFSET_S)
    published = datetime.fromtimestamp(post.number("published_at") + offset_s, UTC)
    categories = sorted(
        (term for term in terms if not term.flag("is_tag")), key=lambda term: term.number("place")
    )
    category = categories[0].line("slug") if categories else ""
    values = {
        "cid": post.line("id"),
        "slug": slug,
        "category": category,
        "directory": category if post_type == "post" else slug,
        "year": f"{published:%Y}",
        "month": f"{published:%m}",
        "day": f"{published:%d}",
    }
    route = _own_route(options.get("routingTable", ""), post_type) or post.line("route")
    path = re.sub(r"\[(\w+)[^\]]*\]", lambda token: quote(values.get(token[1], ""), safe=""), route)
    path = re.sub("//+", "/", path)  # A post with no category would make the next part a host.
    return f"/index.php{path}" if options.get("rewrite") == "0" else path


def _own_route(table: str, post_type: str) -> str:
    """The table is JSON from version 1.3 on, and PHP's own serialisation before."""
    found = re.search(rf'"{post_type}"(?::|;a:\d+:)\{{(?:s:3:)?"url"(?::|;s:\d+:)"([^"]+)"', table)
    return found[1].replace("\\/", "/") if found else ""
