"""Reading a docsify site, whose one HTML page is a shell that shows the Markdown files beside it."""

import re
from collections import Counter
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple
from urllib.parse import quote, unquote

from sitehub_core.content.edits import Edit, apply_edits
from sitehub_core.content.links import absolute_link, is_relative
from sitehub_core.content.markdown_blocks import heading_sections, read_blocks
from sitehub_core.content.rewriting import quoting_edits
from sitehub_core.content.rules import Rules
from sitehub_core.content.visible import visible_text
from sitehub_core.model.items import Item, Section
from sitehub_core.sources.folder.front_matter import split_front_matter
from sitehub_core.sources.folder.screening import screen_front_matter
from sitehub_core.text.dates import parse_date
from sitehub_web.addresses import HOME, Scope, may_be_a_page
from sitehub_web.pages.page_info import PageInfo, inspect_html
from sitehub_web.pages.page_links import PageLinks
from sitehub_web.pages.store import PageStore, StoredPage
from sitehub_web.pages.text_hashes import hash_pieces

START_FILES = ("README.md", "_sidebar.md", "_navbar.md")
"""The files from which a crawl of a docsify site starts."""

_HTML_START = re.compile(r"\s*<(?:!doctype|html)", re.I)
_LINK_TARGET = re.compile(r"\]\(\s*<?([^)>\n]{1,500}?)>?(?:\s+['\"][^)\n]{0,200})?\)")
"""The target of a Markdown link: `a.md` in `[A](a.md)` or `[A](<a.md> "title")`."""
_RELATIVE_PATH_ON = re.compile(r"""^(?:(?!//).)*?\brelativePath["']?\s*:\s*(?:true|!0)""", re.M)
"""The setting `relativePath: true`, on a line that is not commented out."""
_FILE_SUFFIX = re.compile(r"\.[a-z]\w{0,3}$")
_NOT_IN_ROUTE = re.compile(r"(?:(?<![^/])README)?\.md$")
"""The end of a file's path that docsify leaves out of its URL: `.md`, or the whole name `README.md`."""
_HEADING_OPTION = re.compile(r"\s*(?::id=(?P<id>\S+)|\{docsify-ignore(?:-all)?\})")
"""An option after a heading's text, such as `:id=setup` or `{docsify-ignore}`."""
_SLUG_PUNCTUATION = re.compile(r"[\u2000-\u206f\u2e00-\u2e7f\\'!\"#$%&()*+,./:;<=>?@\[\]^`{|}~]")


class DocsifyConfig(NamedTuple):
    """The settings in a docsify site's `index.html` that change where its links lead."""

    has_relative_paths: bool
    """Whether a link starts from its own file's folder. By default, every link starts from the site's root."""


def load_config(store: PageStore) -> DocsifyConfig:
    """Return the settings in the stored copy of a docsify site's `index.html`. This blocks."""
    shell = store.copy_of(HOME)
    return DocsifyConfig(has_relative_paths=bool(shell and _RELATIVE_PATH_ON.search(shell.text)))


def is_markdown(path: str) -> bool:
    """Return whether a path is that of a Markdown file, as the pages of a docsify site are."""
    return path.lower().endswith(".md")


def is_article(page: StoredPage) -> bool:
    """Return whether a stored Markdown file has visible text and is not navigation, such as `_sidebar.md`."""
    file_name = page.path.rpartition("/")[2]
    is_empty = page.paragraph_hash == "0"  # See `inspect_markdown`.
    return not file_name.startswith("_") and not is_empty


def inspect_markdown(text: str, address: str, scope: Scope, config: DocsifyConfig) -> PageInfo:
    """Return a docsify Markdown file's state (such as `page` or `gone`) and its links.

    In the result, the field `paragraph_hash` holds the length of the file's visible text instead of a hash.
    """
    if _HTML_START.match(text):
        # The server sent a login page, or sent the shell again because the file is missing.
        info = inspect_html(text, "", scope)
        if info.state != "locked":
            info = info._replace(state="gone")
        return info._replace(links=PageLinks())
    front_matter, body = split_front_matter(text)
    if front_matter.hidden:
        return PageInfo("gone")
    content = _visible_markdown(body)
    files = [_linked_file(target, address, scope, config) for target in _LINK_TARGET.findall(content)]
    links = PageLinks(tuple(dict.fromkeys(filter(None, files))))
    hashes = hash_pieces([address], content.splitlines())
    return PageInfo("page", links, hashes, paragraph_hash=str(len(content)))


def make_item(text: str, page: StoredPage, scope: Scope, config: DocsifyConfig, zone: tzinfo) -> Item:
    """Convert a docsify Markdown file to an item, with the URL, the links and the anchors that docsify gives it."""
    path = page.path
    front_matter, body = split_front_matter(text)
    front_matter = screen_front_matter(front_matter)
    content = _visible_markdown(body)
    if scope.has_base_url:
        content = _with_whole_links(content, page.address, scope, config)
    sections = _sections(content)
    top_heading = ""
    if sections:
        top_heading = min(sections, key=lambda section: section.level).heading
    route = _NOT_IN_ROUTE.sub("", path)
    url = f"{scope.base_url}#/{quote(route)}" if scope.has_base_url else None
    published = parse_date(front_matter.text("date"), zone)
    return Item(
        id=path,
        title=front_matter.text("title") or top_heading or route or path,
        content=content,
        url=url,
        updated_at=published,
        tags=front_matter.labels("tag", "tags"),
        sections=sections,
        published_at=published,
        is_screened=True,
    )


def _linked_file(target: str, own_address: str, scope: Scope, config: DocsifyConfig) -> str | None:
    """Return the address of the Markdown file that a link leads to, or None if it leads to anything else."""
    is_route = target.startswith(("#/", "/#/"))
    route = re.split(r"[?#]", target.removeprefix("/#").removeprefix("#") if is_route else target)[0]
    if not route or route.startswith("//"):
        return None
    starts_from_folder = config.has_relative_paths and not route.startswith("/")
    base = scope.url_of(own_address) if starts_from_folder else scope.base_url
    address = scope.resolve(route.lstrip("/") or "./", base)
    if address is None:
        return None
    if not address or address.endswith("/"):
        return f"{address}README.md"
    if is_markdown(address):
        return address
    if _FILE_SUFFIX.search(address):
        return None
    return f"{address}.md"


def _with_whole_links(content: str, own_address: str, scope: Scope, config: DocsifyConfig) -> str:
    """Replace the relative targets of a Markdown file's links and images with the URLs that docsify gives them."""

    def resolve(target: str) -> str:
        location, _, anchor = target.replace("?id=", "#").removeprefix("#/").partition("#")
        file = _linked_file(target, own_address, scope, config) if location else own_address
        if file:
            route = unquote(_NOT_IN_ROUTE.sub("", file))
            query = f"?id={anchor}" if anchor else ""
            return absolute_link(f"{scope.base_url}#/{route}{query}", "")
        if target.startswith("//") or may_be_a_page(location):
            return absolute_link(target, scope.base_url)
        # docsify looks for a picture in the folder of its page, even if the picture's path starts with a slash.
        return absolute_link(target.lstrip("/"), scope.url_of(own_address))

    # Elsewhere a target such as `install`, with no slash or suffix, is too often no link at all.
    bare_links = []
    for link in _LINK_TARGET.finditer(content):
        if is_relative(link[1]) and re.fullmatch(r"[\w-]+", link[1]):
            bare_links.append(Edit(*link.span(1), resolve(link[1])))
    return apply_edits(content, quoting_edits(content, resolve, bare_links))


def _sections(content: str) -> tuple[Section, ...]:
    """Return a Markdown text's sections with docsify's anchors: `?id=setup`, then `?id=setup-1` for a repeat."""
    sections = []
    slug_counts: Counter[str] = Counter()
    for section in heading_sections(read_blocks(content)):
        option = _HEADING_OPTION.search(section.heading)
        chosen_id = option["id"] if option else None
        heading = _HEADING_OPTION.sub("", section.heading)
        slug = _slugify(chosen_id or heading)
        anchor = f"?id={slug}"
        if slug_counts[slug]:
            anchor += f"-{slug_counts[slug]}"
        slug_counts[slug] += 1
        sections.append(replace(section, heading=heading, anchor=anchor))
    return tuple(sections)


def _visible_markdown(markdown: str) -> str:
    return visible_text(markdown, "markdown", Rules()).markdown.strip()


def _slugify(heading: str) -> str:
    """Return the id that docsify gives a heading: `1. Get Started` becomes `_1-get-started`."""
    slug = re.sub("[A-Z]+", lambda capitals: capitals[0].lower(), heading.strip())  # Only ASCII is lowered.
    slug = _SLUG_PUNCTUATION.sub("", slug)
    slug = re.sub(r"[\s-]+", "-", slug)
    if slug[:1].isdecimal():
        return f"_{slug}"
    return slug
