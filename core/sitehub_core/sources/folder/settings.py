"""The settings of a site that is a folder of Markdown."""

from typing import Annotated

from pydantic import AfterValidator, Field

from sitehub_core.content.anchors import Generator
from sitehub_core.model.settings import CommaSeparated, LocalPath, SiteSettings, is_web_address
from sitehub_core.sources.folder.files import gitignore_matcher
from sitehub_core.sources.folder.rewrites import has_distinct_parameters
from sitehub_core.text.decoding import Encoding


def _validate_base_url(address: str) -> str:
    """Check that `base_url` is an http(s) URL or empty, and end it with one slash."""
    address = address.strip()
    if not address:
        return ""
    if not is_web_address(address):
        raise ValueError("must be an address such as https://docs.example.com/")
    return address.rstrip("/") + "/"


def _validate_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    try:
        gitignore_matcher(patterns)
    except ValueError:
        raise ValueError("write each pattern as in .gitignore, such as internal/**") from None
    return patterns


def _validate_rewrites(rewrites: dict[str, str]) -> dict[str, str]:
    if not all(has_distinct_parameters(source) for source in rewrites):
        raise ValueError("give each :parameter of a rewrite a name of its own, as in :folder/:rest*")
    return rewrites


Patterns = Annotated[CommaSeparated[tuple[str, ...]], AfterValidator(_validate_patterns)]
"""The type of a setting that holds .gitignore-style patterns."""


class MarkdownSettings(SiteSettings):
    """The settings shared by every kind of site that is a folder of Markdown."""

    path: LocalPath = Field(description="The folder of Markdown files.")
    base_url: Annotated[str, AfterValidator(_validate_base_url)] = Field(
        "", description="The site's address, with its `base`. Without it, results have no link."
    )
    generator: Generator = Field(
        "vuepress2", description="What builds the site. It decides links and anchors."
    )
    exclude: Patterns = Field((), description="Files and folders that stay out, written as in .gitignore.")
    snippets: Patterns = Field(
        ("*.snippet.md",), description="Files that pages may include, but that are not pages themselves."
    )
    public_statuses: CommaSeparated[tuple[str, ...]] = Field(
        (), description="Further values of a page's `status` or `visibility` that mean it is public."
    )
    encoding: Encoding = Field(
        "", description="The encoding of files that are not Unicode, such as `windows-1252`."
    )
    permalink_pattern: str = Field(
        "", description="VuePress's site-wide pattern, such as `/:year/:slug.html`."
    )
    clean_urls: bool = Field(False, description="VitePress's `cleanUrls`: links have no `.html`.")
    rewrites: Annotated[dict[str, str], AfterValidator(_validate_rewrites)] = Field(
        {}, description="VitePress's `rewrites`, from a file's path to its page's."
    )
