"""The warnings that `doctor` gives about a site's search results: that they lack links, or look mis-encoded."""

import re
from collections.abc import Sequence
from typing import Any

from sitehub_core.sources.sql import latin1
from sitehub_gateway.config import SiteConfig
from sitehub_gateway.config.outside import OutsideSettings

Result = dict[str, Any]
"""One search result or item, as a site's tool returns it."""

# Each setting that can give a site's items their links, and the advice for a site that has the setting.
_LINK_ADVICE_BY_SETTING = {
    "base_url": "set `base_url`",
    "storage": "set `storage`",
    "query": "select a `url` column in `query`",
    "fields": "name the link's field in `fields.url`",
}
# What a failed conversion leaves: two replacement characters, their UTF-8 bytes read as GBK, or "????".
_LOST_CHARACTERS = re.compile(r"\ufffd{2}|锟斤拷|\?{4}")
_CHINESE_CHARACTER = re.compile("[\u4e00-\u9fff]")


def warnings_about_results(
    site: SiteConfig, results: Sequence[Result], earlier_warnings: Sequence[str]
) -> list[str]:
    """Return a warning if none of a site's results has a link, and a warning if a result's text looks mis-encoded."""
    warnings = []
    if not any(result["url"] for result in results):
        warnings.append(f"its results have no links to cite; {_link_advice(site)}")

    garbled = _first_misencoded(results)
    # A site may run elsewhere, and its status carries warnings only as text.
    site_has_warned = any("latin1" in warning for warning in earlier_warnings)
    if garbled and not site_has_warned:
        warnings.append(
            f"the text of {garbled['id']} looks mis-encoded; save the source as UTF-8, "
            "or for a database check its character set and try `repair_latin1 = true`"
        )
    return warnings


def _link_advice(site: SiteConfig) -> str:
    """Return advice for a site whose results have no URLs. The advice names only settings that the site has."""
    if isinstance(site.settings, OutsideSettings) and site.settings.search:
        return "if its hits hold one, name that field in `search.fields.url`"
    if not site.source_class:
        return "run `hex-site-hub doctor` where it runs"
    setting_names = type(site.settings).model_fields
    options = [advice for name, advice in _LINK_ADVICE_BY_SETTING.items() if name in setting_names]
    if not options:
        return "give its items a `url`"
    return ", or ".join(options)


def _first_misencoded(results: Sequence[Result]) -> Result | None:
    """Return the first result whose title or summary looks mis-encoded, if there is one."""
    for result in results:
        if _looks_misencoded(result["title"]) or _looks_misencoded(result["summary"]):
            return result
    return None


def _looks_misencoded(text: str) -> bool:
    """Return whether text seems to have lost characters, or to be UTF-8 that was decoded as latin1 or as GBK."""
    text = text.strip("…")
    if _LOST_CHARACTERS.search(text):
        return True
    is_utf8_read_as_latin1 = latin1.repair(text) != text
    return is_utf8_read_as_latin1 or _is_utf8_read_as_gbk(text)


def _is_utf8_read_as_gbk(text: str) -> bool:
    """Return whether text is Chinese in UTF-8 that was decoded as GBK, which turns 缓存 into 缂撳瓨."""
    try:
        restored = text.encode("gbk").decode()
    except UnicodeError:
        return False
    return len(_CHINESE_CHARACTER.findall(restored)) > 1
