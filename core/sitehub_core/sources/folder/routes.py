"""The address that each site generator gives a file."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import count
from urllib.parse import quote, unquote

from sitehub_core.content.anchors import Generator, slugify
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import page_name
from sitehub_core.sources.folder.routing import Routing

_DATE_PREFIX = re.compile(r"^\d{4}-\d{1,2}(?:-\d{1,2})?-(?=.)")
_UNSAFE_IN_VUEPRESS2 = re.compile(r"""[\0-\x1f\x7f"#$%&*+,:;<=>?\[\]^`{|}]""")
_WITH_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?[+-]\d\d?(?::?\d\d)?$")
_PARAMETER = re.compile(r":(\w+)(\*/|\*|\+|\(\.\*\))?")


def page_url(routing: Routing, path: str, front: FrontMatter, published: date | None) -> str | None:
    """The page's address, or None if it cannot be known."""
    if not routing.base_url:
        return None
    route = _page_route(routing, routing.site_path(path), front, published)
    return None if route is None else routing.base_url + encode_path(route.lstrip("/"))


def possible_routes(routing: Routing, path: str, front: FrontMatter, published: date | None) -> set[str]:
    """Every path under the site's base by which a theme's lock may know the page.

    The version of VuePress may have been guessed, so the routes of both count.
    """
    generators: set[Generator] = {routing.generator}
    if routing.generator.startswith("vuepress"):
        generators = {"vuepress1", "vuepress2"}
    routes = {_page_route(replace(routing, generator=each), path, front, published) for each in generators}
    has_own_route = front.text("permalink") and not front.problem and routing.generator != "vitepress"
    if not has_own_route:
        stem = posixpath.splitext(path)[0]
        routes |= {f"{stem}.html", _route(stem, "(?i:readme|index)", ".html")}
        routes.add(_vuepress2(Routing(), stem, FrontMatter(), None))
    known = {route for route in routes if route is not None}
    return known | {f"{route}index.html" if route.endswith("/") else f"{route}.html" for route in known}


def _page_route(routing: Routing, path: str, front: FrontMatter, published: date | None) -> str | None:
    stem = posixpath.splitext(path)[0]
    if routing.generator == "vitepress":
        return _vitepress(routing, path)
    if routing.permalink_pattern is None and not front.text("permalink"):
        return None
    if routing.generator == "vuepress1":
        return _vuepress1(routing, stem, front, published)
    if routing.generator == "vuepress2":
        return _vuepress2(routing, stem, front, published)
    if (permalink := front.text("permalink")) or not routing.permalink_pattern:
        return unquote(permalink) or _route(stem, "(?i:readme|index)", "")
    return _fill(routing.permalink_pattern, _date_tokens(published) if published else {}, stem, front)


def _vitepress(routing: Routing, path: str) -> str | None:
    rewritten = None if routing.rewrites is None else _rewritten(path, routing.rewrites)
    if rewritten is None:
        return None
    return _route(posixpath.splitext(rewritten)[0], "index", "" if routing.clean_urls else ".html")


def _in_locale(routing: Routing, stem: str, route: str | None) -> str | None:
    """VuePress puts the folder of a page's language before a route that it makes from a pattern."""
    locale = max((folder for folder in routing.locales if stem.startswith(folder)), key=len, default="")
    return route and locale + route.lstrip("/")


def encode_path(path: str) -> str:
    """As JavaScript's `encodeURI`, except that `?` and `#` in a name stay part of the path."""
    return quote(path, safe="/;,:@&=+$!*'()")


def undated(name: str) -> str:
    return _DATE_PREFIX.sub("", name)


def _route(stem: str, index_names: str, suffix: str) -> str:
    name = posixpath.basename(stem)
    return stem.removesuffix(name) if re.fullmatch(index_names, name) else stem + suffix


def _vuepress1(routing: Routing, stem: str, front: FrontMatter, published: date | None) -> str | None:
    site_pattern = routing.permalink_pattern or ""
    regular, own = _route(stem, "(?i:readme|index)", ".html"), front.text("permalink")
    if not (own or site_pattern):
        return regular
    name = posixpath.basename(regular.removesuffix(".html").rstrip("/"))
    day = published or date(1970, 1, 1)
    tokens = _date_tokens(day) | {"regular": regular, "slug": slugify(undated(name), "vuepress1")}
    route = _fill(unquote(own or site_pattern), tokens, stem, None if own else front)
    route = _in_locale(routing, stem, route)
    return route if not route or route.endswith((".html", "/")) else route + "/"


def _vuepress2(routing: Routing, stem: str, front: FrontMatter, published: date | None) -> str | None:
    route: str | None = (regular := _route(stem, "(?i:readme)|index", ".html"))
    turned_off = any(front.fields.get(name) == () for name in ("permalink", "permalinkpattern"))
    if permalink := front.text("permalink"):
        route = unquote(permalink)
    elif not turned_off and (pattern := front.text("permalinkpattern") or routing.permalink_pattern):
        # It takes the day in UTC, and a time with no zone to be in UTC.
        if isinstance(published, datetime) and _WITH_OFFSET.search(front.text("date")):
            published = published.astimezone(UTC)
        tokens = _date_tokens(published) if published else {"year": "0000", "month": "00", "day": "00"}
        route = _fill(
            pattern, tokens | {"slug": undated(posixpath.basename(stem)), "raw": regular}, stem, front
        )
        route = _in_locale(routing, stem, route)
    segments = (_UNSAFE_IN_VUEPRESS2.sub("_", segment).lstrip("_") for segment in (route or "").split("/"))
    return None if route is None else "/".join(segments)


def _date_tokens(day: date) -> dict[str, str]:
    padded = {"year": str(day.year), "month": f"{day.month:02}", "day": f"{day.day:02}"}
    return padded | {
        "i_month": str(day.month),
        "i_day": str(day.day),
        "minutes": f"{day:%M}",
        "seconds": f"{day:%S}",
    }


def _fill(pattern: str, tokens: Mapping[str, str], stem: str, front: FrontMatter | None) -> str | None:
    """Other tokens come from the front matter, and one that it lacks gives None. Without `front` they stay."""
    name = (front and front.text("slug")) or undated(page_name(f"{stem}.md"))
    known = {"title": name, "name": name, "slug": name, **tokens} if front else tokens
    lacking = []

    def value(token: re.Match[str]) -> str:
        if token[1] in known or not front:
            return known.get(token[1], token[0])
        field = token[1].replace("_", "").lower()
        values = (
            front.labels("category", "categories") if field.startswith("categor") else [front.text(field)]
        )
        lacking.extend([] if any(values) else [field])
        return "/".join(values)

    route = re.sub(f":({'|'.join(known)}|[A-Za-z]+(?:_[a-z]+)*)", value, pattern)
    return None if lacking else route


def _rewritten(path: str, rewrites: Mapping[str, str]) -> str | None:
    """None if a rewrite that is not understood may apply."""
    for written, written_target in rewrites.items():
        source = _with_named_groups(written)
        target = _with_named_groups(written_target)
        if not is_applied(written):
            if path.startswith(re.split(r"[:(){}*+?]", written)[0].rstrip("/")):
                return None
        elif found := re.fullmatch(_rewrite_regex(source), path):
            values = found.groupdict("")
            filled = _PARAMETER.sub(lambda p: values.get(p[1], "") + "/" * (p[2] == "*/"), target)  # noqa: B023
            return posixpath.normpath(filled).lstrip("/")
    return path


def _with_named_groups(pattern: str) -> str:
    """`old/(.*)` has a parameter with no name, which its target gives as `(.*)`, `:0` or `$1`."""
    numbers = count()
    named = re.sub(r"(:\w+)?\(\.\*\)", lambda group: f"{group[1] or f':_{next(numbers)}'}(.*)", pattern)
    return re.sub(r":(\d)|\$([1-9])", lambda place: f":_{place[1] or int(place[2]) - 1}", named)


def is_applied(rewrite: str) -> bool:
    """Whether a rewrite's source uses only the syntax that is understood here."""
    return not re.search(r"[(){}*+?]", _PARAMETER.sub("", _with_named_groups(rewrite)))


def _rewrite_regex(source: str) -> str:
    shapes = {None: "(?P<{}>[^/]+)", "*/": "(?:(?P<{}>.+)/)?"}
    regex, done = "", 0
    for parameter in _PARAMETER.finditer(source):
        shape = shapes.get(parameter[2], "(?P<{}>.*)")
        regex += re.escape(source[done : parameter.start()]) + shape.format(parameter[1])
        done = parameter.end()
    return regex + re.escape(source[done:])
