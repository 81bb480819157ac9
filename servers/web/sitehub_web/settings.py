"""The settings of a published site."""

import re
from typing import ClassVar, Self
from urllib.parse import urlsplit

import ada_url
from pydantic import Field, field_validator, model_validator

from sitehub_core.drafts.settings import DraftingSiteSettings
from sitehub_core.model.settings import CommaSeparated, LocalPath, SiteSettings, is_web_address
from sitehub_core.sources.folder.settings import Patterns
from sitehub_core.text.decoding import Encoding
from sitehub_web.addresses import SCRIPT_SUFFIX

SCRIPT_FILE = re.compile(rf".+{SCRIPT_SUFFIX.pattern}", re.I)
PAGE_FILE = re.compile(rf"{SCRIPT_FILE.pattern}|.+\.[sx]?html?", re.I)


def base_url_of(address: str) -> str:
    """Return the folder that an address names, written as a browser writes it. Raise `ValueError` if it is invalid.

    The address of a script or a page file, such as `/bbs/forum.php?fid=2`, names the folder that holds the file.
    """
    url = ada_url.URL(address)
    folder = url.pathname.rstrip("/")
    parent, _, name = folder.rpartition("/")
    # A folder may be called `a.html/`, but `index.php/` is still a script.
    file_name = SCRIPT_FILE if url.pathname.endswith("/") else PAGE_FILE
    if file_name.fullmatch(name):
        folder = parent
    return f"{url.origin}{folder}/"


class WebSettings(DraftingSiteSettings):
    """The settings of a site with `kind = "web"`: its URL or built folder, and which pages to read."""

    serving_keys: ClassVar[frozenset[str]] = SiteSettings.serving_keys | {"recheck_s"}

    base_url: str = Field(
        "", description="The site's address. Without `path`, the pages are fetched from it."
    )
    path: LocalPath | None = Field(None, description="The built folder, read in place of fetching.")
    selector: str = Field("", description="The CSS selector of the content, if it is not found by itself.")
    include: Patterns = Field((), description="If set, only these pages are read. Written as in .gitignore.")
    exclude: Patterns = Field((), description="Pages that stay out, written as in .gitignore.")
    public_statuses: CommaSeparated[tuple[str, ...]] = Field(
        (), description="For docsify: further values of `status` or `visibility` that mean a page is public."
    )
    recheck_s: float = Field(21600, ge=1, description="How often each page of a live site is fetched again.")
    encoding: Encoding = Field("", description="The pages' encoding, if it is not Unicode, GBK or Big5.")

    @field_validator("base_url")
    @classmethod
    def _normalise_base_url(cls, address: str) -> str:
        """Check the site's URL, and return the folder that it names, ending in a slash."""
        address = address.strip()
        if not address:
            return ""
        has_query_or_fragment = "?" in address or "#" in address
        is_valid = is_web_address(address) and ada_url.check_url(address)
        if not is_valid or has_query_or_fragment:
            raise ValueError("must be an address such as https://blog.example.com/")
        if "@" in urlsplit(address).netloc:
            raise ValueError(
                "must hold no login, since it is part of every link; use `path` for a locked site"
            )
        return base_url_of(address)

    @field_validator("selector")
    @classmethod
    def _check_selector(cls, selector: str) -> str:
        from selectolax.lexbor import LexborHTMLParser, SelectolaxError

        selector = selector.strip()
        if not selector:
            return ""
        try:
            LexborHTMLParser("").css(selector)
        except SelectolaxError:
            raise ValueError("must be a CSS selector, such as .post-body") from None
        return selector

    @model_validator(mode="after")
    def _require_address_or_folder(self) -> Self:
        if not self.base_url and not self.path:
            raise ValueError("set `base_url` to the site's address, or `path` to its built folder")
        return self
