"""The settings of a published site."""

from typing import ClassVar, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from sitehub_core.model.settings import CommaSeparated, LocalPath, SiteSettings, is_web_address
from sitehub_core.sources.folder.settings import Patterns
from sitehub_core.text.decoding import Encoding


class WebSettings(SiteSettings):
    """The settings of a published site."""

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
    encoding: Encoding = Field("", description="That of pages which are neither Unicode, GBK nor Big5.")

    @field_validator("base_url")
    @classmethod
    def _folder_address(cls, address: str) -> str:
        if not (address := address.strip()):
            return ""
        if not is_web_address(address) or "?" in address or "#" in address:
            raise ValueError("must be an address such as https://blog.example.com/")
        if urlsplit(address).username:
            raise ValueError(
                "must hold no login, since it is part of every link; use `path` for a locked site"
            )
        return address.removesuffix("/index.html").rstrip("/") + "/"

    @field_validator("selector")
    @classmethod
    def _valid_selector(cls, selector: str) -> str:
        from selectolax.lexbor import LexborHTMLParser, SelectolaxError

        try:
            LexborHTMLParser("").css(selector.strip() or "p")
        except SelectolaxError:
            raise ValueError("must be a CSS selector, such as .post-body") from None
        return selector.strip()

    @model_validator(mode="after")
    def _has_pages(self) -> Self:
        if not self.base_url and not self.path:
            raise ValueError("set `base_url` to the site's address, or `path` to its built folder")
        return self
