"""Working out the URL at which each site generator publishes a Markdown file.

A *route* is the part of the URL after the site's base, such as `guide/a.html`.
A *stem* is a file's path without its suffix, such as `guide/a`.
"""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from urllib.parse import quote, unquote

from sitehub_core.content.anchors import Generator, slugify
from sitehub_core.sources.folder.fields import field_name
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import page_name
from sitehub_core.sources.folder.rewrites import apply_rewrites
from sitehub_core.sources.folder.routing import Routing

# The names of the file that is published at its folder's own address.
_USUAL_INDEX_NAME = re.compile("(?i:readme|index)")
_VUEPRESS2_INDEX_NAME = re.compile("(?i:readme)|index")
_VITEPRESS_INDEX_NAME = re.compile("index")

# The `2024-03-05-` or `2024-03-` with which a file's name may start.
_DATE_PREFIX = re.compile(r"^\d{4}-\d{1,2}(?:-\d{1,2})?-(?=.)")
# The end of a time that has an offset from UTC, as in `08:00:00 +08:00`.
_TIME_WITH_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?[+-]\d\d?(?::?\d\d)?$")
_UNSAFE_IN_VUEPRESS2 = re.compile(r"""[\0-\x1f\x7f"#$%&*+,:;<=>?\[\]^`{|}]""")
# The name of a permalink's placeholder that stands for a front matter field, such as `abbrlink` or `post_id`.
_FIELD_PLACEHOLDER = "[A-Za-z]+(?:_[a-z]+)*"

# What each version of VuePress puts in the permalink of a page that has no date.
_VUEPRESS1_DEFAULT_DATE = date(1970, 1, 1)
_VUEPRESS2_DEFAULT_DATE_VALUES = {"year": "0000", "month": "00", "day": "00"}


def page_url(routing: Routing, path: str, front: FrontMatter, published: date | None) -> str | None:
    """Return the absolute URL at which the file at `path` is published, or None if it cannot be known."""
    if not routing.base_url:
        return None
    route = _page_route(routing, routing.placement.site_path(path), front, published)
    if route is None:
        return None
    return routing.base_url + encode_path(route.lstrip("/"))


def possible_routes(routing: Routing, site_path: str, front: FrontMatter, published: date | None) -> set[str]:
    """Return every path under the site's base by which a theme's password rule may refer to a page."""
    generators: list[Generator] = [routing.generator]
    if routing.generator.startswith("vuepress"):
        # The version of VuePress may have been guessed, so the routes of both versions count.
        generators = ["vuepress1", "vuepress2"]

    routes = set()
    for generator in generators:
        route = _page_route(replace(routing, generator=generator), site_path, front, published)
        if route is not None:
            routes.add(route)

    has_valid_permalink = bool(front.text("permalink")) and not front.problem
    if not has_valid_permalink or routing.generator == "vitepress":  # VitePress ignores `permalink`.
        stem = _stem(site_path)
        routes.add(f"{stem}.html")
        routes.add(_default_route(stem, _USUAL_INDEX_NAME))
        routes.add(_sanitise_for_vuepress2(_default_route(stem, _VUEPRESS2_INDEX_NAME)))
    return routes | {_as_html_file(route) for route in routes}


def encode_path(path: str) -> str:
    """Percent-encode a path as JavaScript's `encodeURI` does, but encode `?` and `#` too, as parts of a name."""
    return quote(path, safe="/;,:@&=+$!*'()")


def strip_date_prefix(name: str) -> str:
    """Remove the date from the start of a file's name: `2024-03-05-hello` becomes `hello`."""
    return _DATE_PREFIX.sub("", name)


def _page_route(routing: Routing, site_path: str, front: FrontMatter, published: date | None) -> str | None:
    """Return a page's published path under the site's base, by its generator's rules, or None if it is unknown."""
    if routing.generator == "vitepress":
        return _vitepress_route(routing, site_path)
    if routing.permalink_pattern is None and not front.text("permalink"):
        return None
    stem = _stem(site_path)
    if routing.generator == "vuepress1":
        return _vuepress1_route(routing, stem, front, published)
    if routing.generator == "vuepress2":
        return _vuepress2_route(routing, stem, front, published)
    return _plain_route(routing, stem, front, published)


def _plain_route(routing: Routing, stem: str, front: FrontMatter, published: date | None) -> str | None:
    permalink = front.text("permalink")
    if permalink:
        return unquote(permalink)
    if not routing.permalink_pattern:
        return _default_route(stem, _USUAL_INDEX_NAME, suffix="")
    values = _date_values(published) if published else {}
    return _fill_pattern(routing.permalink_pattern, values, stem, front)


def _vitepress_route(routing: Routing, site_path: str) -> str | None:
    if routing.rewrites is None:
        return None
    rewritten = apply_rewrites(site_path, routing.rewrites)
    if rewritten is None:
        return None
    suffix = "" if routing.clean_urls else ".html"
    return _default_route(_stem(rewritten), _VITEPRESS_INDEX_NAME, suffix)


def _vuepress1_route(routing: Routing, stem: str, front: FrontMatter, published: date | None) -> str | None:
    default_route = _default_route(stem, _USUAL_INDEX_NAME)
    permalink = front.text("permalink")
    pattern = unquote(permalink or routing.permalink_pattern or "")
    if not pattern:
        return default_route

    name = posixpath.basename(default_route.removesuffix(".html").rstrip("/"))
    values = _date_values(published or _VUEPRESS1_DEFAULT_DATE)
    values["regular"] = default_route
    values["slug"] = slugify(strip_date_prefix(name), "vuepress1")

    # Only the site's pattern takes values from the front matter. A page's own permalink does not.
    route = _fill_known(pattern, values) if permalink else _fill_pattern(pattern, values, stem, front)
    route = _prefix_locale(route, stem, routing.locales)
    if route and not route.endswith((".html", "/")):
        return f"{route}/"
    return route


def _vuepress2_route(routing: Routing, stem: str, front: FrontMatter, published: date | None) -> str | None:
    permalink = front.text("permalink")
    if permalink:
        return _sanitise_for_vuepress2(unquote(permalink))

    default_route = _default_route(stem, _VUEPRESS2_INDEX_NAME)
    pattern = front.text("permalinkpattern") or routing.permalink_pattern
    # A page turns the pattern off with `permalink: null` or `permalinkPattern: null`.
    is_turned_off = any(front.fields.get(name) == () for name in ("permalink", "permalinkpattern"))
    if not pattern or is_turned_off:
        return _sanitise_for_vuepress2(default_route)

    values = _vuepress2_date_values(front, published)
    values["slug"] = strip_date_prefix(posixpath.basename(stem))
    values["raw"] = default_route
    route = _fill_pattern(pattern, values, stem, front)
    route = _prefix_locale(route, stem, routing.locales)
    if route is None:
        return None
    return _sanitise_for_vuepress2(route)


def _vuepress2_date_values(front: FrontMatter, published: date | None) -> dict[str, str]:
    """Return the values that VuePress 2 gives to a permalink's `:year`, `:month` and `:day`."""
    if not published:
        return dict(_VUEPRESS2_DEFAULT_DATE_VALUES)
    # VuePress 2 takes the day in UTC, and assumes that a time with no offset is in UTC already.
    if isinstance(published, datetime) and _TIME_WITH_OFFSET.search(front.text("date")):
        published = published.astimezone(UTC)
    return _date_values(published)


def _sanitise_for_vuepress2(route: str) -> str:
    """Replace the characters that VuePress 2 keeps out of URLs with `_`, and drop a segment's leading `_`."""
    segments = _UNSAFE_IN_VUEPRESS2.sub("_", route).split("/")
    return "/".join(segment.lstrip("_") for segment in segments)


def _stem(path: str) -> str:
    stem, _suffix = posixpath.splitext(path)
    return stem


def _default_route(stem: str, index_name: re.Pattern[str], suffix: str = ".html") -> str:
    """Return the route of a page with no permalink: `guide/a.html` for `guide/a`, and `guide/` for `guide/index`."""
    name = posixpath.basename(stem)
    if index_name.fullmatch(name):
        return stem.removesuffix(name)
    return stem + suffix


def _as_html_file(route: str) -> str:
    """Return the built file that serves a route: `a/index.html` for `a/`, and `a.html` for `a`."""
    if route.endswith("/"):
        return f"{route}index.html"
    return f"{route}.html"


def _prefix_locale(route: str | None, stem: str, locales: tuple[str, ...]) -> str | None:
    """Put the folder of a page's language, such as `zh/`, before a route made from a pattern, as VuePress does."""
    if not route:
        return route
    matching = [locale for locale in locales if stem.startswith(locale)]
    locale = max(matching, key=len, default="")
    return locale + route.lstrip("/")


def _date_values(day: date) -> dict[str, str]:
    """Return the values of a permalink pattern's date placeholders, such as `:year` and `:i_month`."""
    return {
        "year": str(day.year),
        "month": f"{day.month:02}",
        "day": f"{day.day:02}",
        "i_month": str(day.month),
        "i_day": str(day.day),
        "minutes": f"{day:%M}",
        "seconds": f"{day:%S}",
    }


def _fill_known(pattern: str, values: Mapping[str, str]) -> str:
    """Replace the placeholders in a permalink that have a value, such as `:year`, and leave any others as written."""
    names = "|".join(values)
    return re.sub(f":({names})", lambda placeholder: values[placeholder[1]], pattern)


def _fill_pattern(pattern: str, values: Mapping[str, str], stem: str, front: FrontMatter) -> str | None:
    """Fill in a permalink pattern such as `/:year/:abbrlink.html`, from `values` or else from the front matter.

    Return None if the pattern needs a field that the front matter lacks.
    """
    slug = front.text("slug") or strip_date_prefix(page_name(f"{stem}.md"))
    known = {"title": slug, "name": slug, "slug": slug, **values}
    missing = []

    def fill(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if name in known:
            return known[name]
        value = _field_as_path(front, field_name(name))
        if not value:
            missing.append(name)
        return value

    known_names = "|".join(known)
    route = re.sub(f":({known_names}|{_FIELD_PLACEHOLDER})", fill, pattern)
    return None if missing else route


def _field_as_path(front: FrontMatter, name: str) -> str:
    """Return a front matter field's value for use in a permalink. Several categories become nested folders."""
    if name.startswith("categor"):
        return "/".join(front.labels("category", "categories"))
    return front.text(name)
