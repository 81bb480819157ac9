"""Recognising a published site for the `add` command: a URL, a built folder, or a generator's project."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import ada_url
from selectolax.lexbor import LexborHTMLParser

from sitehub_core.discovery.folders import has_generator
from sitehub_core.model.errors import HubError, SourceError
from sitehub_core.model.recognition import Fit, Origin, Owner, Recognition
from sitehub_core.sources.folder.files import Folder
from sitehub_core.sources.generator_projects import GeneratorProject, find_project
from sitehub_core.sources.project import cname_address, public_address, read_text
from sitehub_core.text.addresses import address_key
from sitehub_web.adding.site_root import find_root
from sitehub_web.addresses import HOME
from sitehub_web.folder import PAGE_SUFFIXES
from sitehub_web.pages import docsify
from sitehub_web.settings import base_url_of

_DOCS_ADDRESS = re.compile(r"//(docs?|wiki|manual)\.|/(docs?|wiki|manual)(/|$)|\.readthedocs\.")
"""The URL of a documentation site, such as `https://docs.example.com/` or `https://example.com/wiki/`."""
_SITEMAP_LOCATION = re.compile(r"<loc>\s*([^<\s]+)")


def recognise_site(origin: Origin) -> Recognition | None:
    """Return how to add the `add` command's argument as a `web` site, or None if it is not such a site."""
    if origin.address:
        make_settings = partial(_settings_for_address, origin)
        return Recognition(Fit.LIKELY, "a website", make_settings, _suggest_code(origin.address))
    folder = origin.path
    if not folder or not folder.is_dir() or has_generator(folder):
        return None
    project = find_project(folder)
    if project:
        # Certain even with no build and no address, since the project's Markdown holds drafts and gives wrong links.
        make_settings = partial(_settings_for_project, project, origin)
        return Recognition(Fit.CERTAIN, f"a {project.generator} project", make_settings, project.site_code)
    if not _is_built_site(folder):
        origin.seen.append("it holds no built site")
        return None
    address = origin.base_url or _find_address(folder)
    make_settings = partial(_settings_for_built_folder, folder, address)
    return Recognition(Fit.CERTAIN, "a built site", make_settings, _suggest_code(address))


async def _settings_for_address(origin: Origin, owner: Owner) -> dict[str, Any]:
    if origin.base_url:
        owner.warn("--base-url is ignored, since a website's links are those of the address that is read")
    address = origin.address
    has_login = "@" in urlsplit(address).netloc
    if has_login or not ada_url.check_url(address):
        return {"base_url": address}  # The check of the settings says what is wrong.
    return {"base_url": await _choose_base_url(address, owner)}


async def _choose_base_url(address: str, owner: Owner) -> str:
    """Return the `base_url` for an address. If it is a feed or a page within a site, offer the site's root."""
    as_typed = base_url_of(address)
    root = await find_root(address)
    if root != as_typed and not owner.is_unattended:
        options = [f"the whole site, {root}", f"only the pages below {as_typed}"]
        [chosen] = owner.choose("That address is part of a larger site. Which should be added?", options)
        return [root, as_typed][chosen]

    # An address from a browser may carry tracking parameters, or docsify's `#/`.
    without_fragment, _, _ = address.partition("#")
    if address_key(without_fragment) == address_key(root):
        return re.split("[?#]", address)[0]
    owner.inform(f"That address is part of the site at {root}, which is read instead.")
    return root


async def _settings_for_built_folder(folder: Path, address: str, owner: Owner) -> dict[str, Any]:
    if _is_hugo_preview(folder):
        owner.warn(f"`hugo server` wrote {folder}, so it may hold drafts; run `hugo --cleanDestinationDir`")
    return {"path": folder, "base_url": address}


async def _settings_for_project(project: GeneratorProject, origin: Origin, owner: Owner) -> dict[str, Any]:
    """Return settings that read a project's built folder if that is usable, or else its published URL."""
    address = origin.base_url or project.address
    folder = project.built_folder
    is_preview = _is_hugo_preview(folder)
    if folder.is_dir() and _is_built_site(folder) and not is_preview:
        return {"path": folder, "base_url": address or _find_address(folder)}
    if address:
        return {"base_url": address}
    problem = f"{folder} is not built"
    if is_preview:
        problem = f"`hugo server` wrote {folder}, which may hold drafts"
    raise HubError(
        f"{problem}, and the project's configuration names no address; "
        f"build it afresh with `{project.build_command}`, or pass the site's address as --base-url"
    )


def _is_built_site(folder: Path) -> bool:
    """Return whether a folder holds a built site, rather than Markdown sources.

    A folder of Markdown may hold a few pages of HTML, and a built site a few files of Markdown.
    """
    if "$docsify" in read_text(folder / HOME):
        return True
    try:
        names = [name for name, _ in Folder(folder, suffixes=PAGE_SUFFIXES).pages([])]
    except SourceError:
        return False
    markdown_names = list(filter(docsify.is_markdown, names))
    if not markdown_names:
        return True
    return HOME in names and len(markdown_names) <= len(names) / 2


def _is_hugo_preview(folder: Path) -> bool:
    """Return whether a built folder was written by `hugo server`, which may include drafts."""
    return "/livereload.js?" in read_text(folder / HOME)


def _find_address(folder: Path) -> str:
    """Return a built site's URL, from its home page, its CNAME file or its sitemap. Return "" if none has it."""
    return _address_from_home_page(folder) or cname_address(folder) or _address_from_sitemap(folder)


def _address_from_home_page(folder: Path) -> str:
    home = LexborHTMLParser(read_text(folder / HOME))
    node = home.css_first('link[rel="canonical"], meta[property="og:url"]')
    if not node:
        return ""
    address = node.attributes.get("href") or node.attributes.get("content") or ""
    return _site_root([address], folder)


def _address_from_sitemap(folder: Path) -> str:
    addresses = _SITEMAP_LOCATION.findall(read_text(folder / "sitemap.xml"))
    return _site_root(addresses, folder)


def _site_root(page_addresses: list[str], folder: Path) -> str:
    """Return the base URL at which a built site is published, given its folder and the URLs of some of its pages.

    For example, if the shortest URL is `https://example.com/blog/about/` and the folder contains `about`, the base URL
    is `https://example.com/blog/`.
    """
    address = min(filter(public_address, page_addresses), key=len, default="")
    if not address:
        return ""
    parts = urlsplit(address)
    segments = [segment for segment in parts.path.split("/") if segment]
    root = f"{parts.scheme}://{parts.netloc}/"
    for position, segment in enumerate(segments):
        rest = unquote("/".join(segments[position:]))
        if os.path.exists(folder / rest) or os.path.exists(folder / f"{rest}.html"):
            break
        root += f"{segment}/"
    return root


def _suggest_code(address: str) -> str:
    return "docs" if _DOCS_ADDRESS.search(address) else "blog"
