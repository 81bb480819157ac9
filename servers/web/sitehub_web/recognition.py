"""What `add` takes for a published site: an address, a built folder, or a project that leads to one."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from sitehub_core.discovery.folders import has_generator
from sitehub_core.model.errors import HubError, SourceError
from sitehub_core.model.recognition import Fit, Origin, Owner, Recognition
from sitehub_core.sources.folder.files import Folder
from sitehub_core.sources.project import named_address, public_address, read_text
from sitehub_web.paths import HOME
from sitehub_web.projects import Project, find_project

_OF_DOCS = re.compile(r"//(docs?|wiki|manual)\.|/(docs?|wiki|manual)(/|$)|\.readthedocs\.")


def find_site(origin: Origin) -> Recognition | None:
    if origin.address:
        return Recognition(Fit.LIKELY, "a website", partial(_live, origin), _code_of(origin.address))
    folder = origin.path
    if not folder or not folder.is_dir() or has_generator(folder):
        return None
    if project := find_project(folder):
        # Certain even if it leads nowhere, since its Markdown holds drafts and gives no right link.
        settings = partial(_from_project, project, origin)
        return Recognition(Fit.CERTAIN, f"a {project.generator} project", settings, project.code)
    if not _is_built(folder):
        origin.seen.append("it holds no built site")
        return None
    address = origin.base_url or _own_address(folder)
    return Recognition(Fit.CERTAIN, "a built site", partial(_built, folder, address), _code_of(address))


async def _live(origin: Origin, owner: Owner) -> dict[str, Any]:
    if origin.base_url:
        owner.warn("--base-url is ignored, since a website's links are those of the address that is read")
    # An address from a browser may carry tracking parameters, or docsify's `#/`.
    return {"base_url": re.split("[?#]", origin.address)[0]}


async def _built(folder: Path, address: str, owner: Owner) -> dict[str, Any]:
    if _is_preview(folder):
        owner.warn(f"`hugo server` wrote {folder}, so it may hold drafts; run `hugo --cleanDestinationDir`")
    return {"path": folder, "base_url": address}


async def _from_project(project: Project, origin: Origin, owner: Owner) -> dict[str, Any]:
    address, built = origin.base_url or project.address, project.built
    if built.is_dir() and _is_built(built) and not _is_preview(built):
        return {"path": built, "base_url": address or _own_address(built)}
    if address:
        return {"base_url": address}
    problem = (
        f"`hugo server` wrote {built}, which may hold drafts"
        if _is_preview(built)
        else f"{built} is not built"
    )
    raise HubError(
        f"{problem}, and the project's configuration names no address; "
        f"build it afresh with `{project.command}`, or pass the site's address as --base-url"
    )


def _is_built(folder: Path) -> bool:
    """A folder of Markdown may hold a few pages of HTML, and a built site a few files of Markdown."""
    if "$docsify" in read_text(folder / HOME):
        return True
    try:
        names = [name for name, _ in Folder(folder, suffixes=(".html", ".htm", ".md")).pages([])]
    except SourceError:
        return False
    markdown = sum(name.lower().endswith(".md") for name in names)
    return not markdown or (HOME in names and 2 * markdown <= len(names))


def _is_preview(folder: Path) -> bool:
    return "/livereload.js?" in read_text(folder / HOME)


def _own_address(folder: Path) -> str:
    """Where the home page says that it is, else the CNAME file, else what the sitemap's addresses share."""
    home = LexborHTMLParser(read_text(folder / HOME))
    named = [
        node.attributes.get("href") or node.attributes.get("content") or ""
        for node in home.css('link[rel="canonical"], meta[property="og:url"]')
    ]
    listed = re.findall(r"<loc>\s*([^<\s]+)", read_text(folder / "sitemap.xml"))
    return _root_of(named[:1], folder) or named_address(folder) or _root_of(listed, folder)


def _root_of(addresses: list[str], folder: Path) -> str:
    """The shortest address, less the end of its path that is a file or a folder in the built site."""
    if not (address := min(filter(public_address, addresses), key=len, default="")):
        return ""
    parts = urlsplit(address)
    steps = [step for step in parts.path.split("/") if step]
    inside = (
        place
        for place in range(len(steps))
        for end in ("", ".html")
        if os.path.exists(folder / (unquote("/".join(steps[place:])) + end))
    )
    base = "".join(f"{step}/" for step in steps[: next(inside, len(steps))])
    return f"{parts.scheme}://{parts.netloc}/{base}"


def _code_of(address: str) -> str:
    return "docs" if _OF_DOCS.search(address) else "blog"
