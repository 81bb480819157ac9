"""Signs in a site's own configuration that the hub's links do not fit it."""

import re

from sitehub_core.sources.folder.routes import is_applied
from sitehub_core.sources.folder.settings import MarkdownSettings
from sitehub_core.sources.folder.site_config import find_configs, scripts_in
from sitehub_core.sources.project import script_value

# What the site's script says, the setting that must then be given, and why.
_SIGNS = (
    (r"\bcleanUrls\s*:\s*true", "clean_urls", "the site's links have no .html"),
    (r"\brewrites\s*[:(]", "rewrites", "the site rewrites some paths"),
    (r"\bpermalinkPattern\s*:", "permalink_pattern", "the site has a permalink pattern"),
)


def mismatches(settings: MarkdownSettings) -> list[str]:
    configs = find_configs(settings.path)
    scripts = "\n".join(map(scripts_in, configs))
    warnings = [
        f"{reason}; set `{name}` to match"
        for sign, name, reason in _SIGNS
        if not getattr(settings, name) and re.search(sign, scripts)
    ]
    for config in (config for config in configs if config.name == ".vitepress"):
        if settings.generator != "vitepress":
            warnings.append(
                'this is a VitePress site, so its links may be wrong; set generator = "vitepress"'
            )
        if config.parent == settings.path and script_value(scripts, "srcDir").strip("./"):
            warnings.append(
                "the site's pages are in its `srcDir`, so its links are wrong; set `path` to that folder"
            )
    for rewrite in (rewrite for rewrite in settings.rewrites if not is_applied(rewrite)):
        warnings.append(f"the rewrite {rewrite!r} is not applied; write it with parameters such as :rest*")
    return warnings
