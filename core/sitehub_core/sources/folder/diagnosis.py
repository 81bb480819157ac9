"""What `doctor` says about a folder: how many pages each rule withheld, and what the site's config left unclear."""

from collections import Counter
from collections.abc import Iterator

from sitehub_core.sources.folder.publication import Publication, unread_settings
from sitehub_core.sources.folder.routes import is_applied
from sitehub_core.sources.folder.settings import MarkdownSettings


def withheld_counts(reasons: Counter[str]) -> Iterator[str]:
    """Only counts are given: not even a warning may name a withheld page."""
    for reason, count in sorted(reasons.items()):
        yield f"left out: {count} {'page' if count == 1 else 'pages'}, {reason}"


def config_warnings(publication: Publication, settings: MarkdownSettings) -> Iterator[str]:
    rewrites = dict(settings.rewrites)
    for config in publication.configs():
        if unread := unread_settings(config, settings):
            yield (
                f"{unread} in the site's config cannot be read, so `exclude` stands in for "
                "it; keep the two alike"
            )
        names_another = "generator" in settings.model_fields_set and settings.generator != "vitepress"
        if config.generator == "vitepress" and names_another:
            yield 'this is a VitePress site, so its links may be wrong; set generator = "vitepress"'
        if config.rewrites is None and "rewrites" not in settings.model_fields_set:
            yield "pages have no links, because the site's `rewrites` cannot be read; set `rewrites` to match"
        if config.permalink_pattern is None and "permalink_pattern" not in settings.model_fields_set:
            yield (
                "pages have no links, because the site's permalink pattern cannot be read; "
                "set `permalink_pattern` to match"
            )
        rewrites = rewrites or config.rewrites or {}
    for rewrite in rewrites:
        if not is_applied(rewrite):
            yield (
                f"the rewrite {rewrite!r} is not applied, so its pages have no links; "
                "write it in `rewrites` with parameters such as :rest*"
            )
