"""The lines that `doctor` prints for a folder of Markdown: counts of withheld pages, and configuration problems."""

from collections import Counter
from collections.abc import Iterator, Mapping

from sitehub_core.sources.folder.config.model import GeneratorConfig
from sitehub_core.sources.folder.publication import Publication
from sitehub_core.sources.folder.rewrites import is_supported_rewrite
from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.folder.sites import describe_unread_settings


def describe_withheld_pages(counts_by_reason: Counter[str]) -> Iterator[str]:
    """Yield a line for each reason why pages were withheld, with the number of pages. No line may name such a page."""
    for reason, count in sorted(counts_by_reason.items()):
        noun = "page" if count == 1 else "pages"
        yield f"left out: {count} {noun}, {reason}"


def describe_config_problems(publication: Publication, settings: MarkdownSettings) -> Iterator[str]:
    """Yield a warning for each part of a site's own configuration that the hub cannot read or cannot follow."""
    rewrites: Mapping[str, str] = settings.rewrites
    for config in publication.configs():
        yield from _describe_problems_in(config, settings)
        if not rewrites and config.rewrites:
            rewrites = config.rewrites

    for source in rewrites:
        if not is_supported_rewrite(source):
            yield (
                f"the rewrite {source!r} is not applied, so its pages have no links; "
                "write it in `rewrites` with parameters such as :rest*"
            )


def _describe_problems_in(config: GeneratorConfig, settings: MarkdownSettings) -> Iterator[str]:
    """Yield a warning for each setting in a site generator's configuration that cannot be read.

    Also warn if it is a VitePress site, but the hub's `generator` setting names another generator.
    """
    unread = describe_unread_settings(config, settings)
    if unread:
        yield f"{unread} in the site's config cannot be read, so `exclude` stands in for it; keep the two alike"

    given_settings = settings.model_fields_set
    names_other_generator = "generator" in given_settings and settings.generator != "vitepress"
    if config.generator == "vitepress" and names_other_generator:
        yield 'this is a VitePress site, so its links may be wrong; set generator = "vitepress"'
    if config.rewrites is None and "rewrites" not in given_settings:
        yield "pages have no links, because the site's `rewrites` cannot be read; set `rewrites` to match"
    if config.permalink_pattern is None and "permalink_pattern" not in given_settings:
        yield (
            "pages have no links, because the site's permalink pattern cannot be read; "
            "set `permalink_pattern` to match"
        )
