"""Builds the URL path of a Typecho post from the site's routing table, which holds its permalink patterns.

Unlike WordPress with its `?p=12`, Typecho has no form of URL that works on every site.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from sitehub_core.sources.sql import Row

_DEFAULT_UTC_OFFSET_S = 8 * 3600
# A parameter in a route, such as `[slug]` or `[cid:digital]`.
_ROUTE_PARAMETER = re.compile(r"\[(?P<name>\w+)[^\]]*\]")


def build_post_path(post: Row, terms: Sequence[Row]) -> str:
    """Build a Typecho post's path by filling in the site's route for it, such as `/archives/[cid:digital]/`.

    If the site's routing table cannot be read, the route is the default one in the post's column `route`.
    """
    routing_table = post.site_options.get("routingTable", "")
    route = _find_route(routing_table, post.line("post_type")) or post.line("route")
    values = _parameter_values(post, terms)

    def fill_in(parameter: re.Match[str]) -> str:
        return quote(values.get(parameter["name"], ""), safe="")

    path = _ROUTE_PARAMETER.sub(fill_in, route)
    # A post with no category could get a path that starts with `//`, which would make its next part a host.
    path = re.sub("//+", "/", path)
    is_rewriting_off = post.site_options.get("rewrite") == "0"
    return f"/index.php{path}" if is_rewriting_off else path


def _parameter_values(post: Row, terms: Sequence[Row]) -> dict[str, str]:
    """Return a post's value for each parameter that a Typecho route may have."""
    utc_offset_s = int(post.site_options.get("timezone") or _DEFAULT_UTC_OFFSET_S)
    local_time = datetime.fromtimestamp(post.number("published_at") + utc_offset_s, UTC)
    slug = post.line("slug")
    category = _first_category_slug(terms)
    # Typecho's `{directory}` is the whole path of categories. Only the innermost category is known here.
    directory = category if post.line("post_type") == "post" else slug
    return {
        "cid": post.line("id"),
        "slug": slug,
        "category": category,
        "directory": directory,
        "year": f"{local_time:%Y}",
        "month": f"{local_time:%m}",
        "day": f"{local_time:%d}",
    }


def _first_category_slug(terms: Sequence[Row]) -> str:
    """Return the slug of the category that comes first in the site's order, or an empty string if there is none."""
    categories = [term for term in terms if not term.boolean("is_tag")]
    if not categories:
        return ""
    first = min(categories, key=lambda category: category.number("place"))
    return first.line("slug")


def _find_route(routing_table: str, post_type: str) -> str:
    """Return the route for a type of post in Typecho's stored routing table, or an empty string if it has none.

    From Typecho 1.3 on, the table is JSON: `"post":{"url":"…"`. Before that it is serialised PHP:
    `"post";a:3:{s:3:"url";s:24:"…"`.
    """
    entry = rf'"{post_type}"(?::|;a:\d+:)\{{'
    url_member = r'(?:s:3:)?"url"(?::|;s:\d+:)"(?P<route>[^"]+)"'
    match = re.search(entry + url_member, routing_table)
    if not match:
        return ""
    return match["route"].replace("\\/", "/")
