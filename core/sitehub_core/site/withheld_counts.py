"""Counting the shortcodes and blocks whose text was left out of a site's items, with advice on how to include it."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from sitehub_core.content.settings import ShortcodeSettings
from sitehub_core.model.items import Withheld
from sitehub_core.model.source import CandidateQuery, LiveSource
from sitehub_core.model.wire import WithheldCount
from sitehub_core.site.site import Site
from sitehub_core.text.words import format_count

_SAMPLE_ITEMS = 200
_MAX_NAMES = 200


async def count_withheld(site: Site) -> list[WithheldCount]:
    """Count how often each shortcode or block had its text left out of the site's items, the commonest first.

    For a site with no index, only the newest items are examined.
    """
    settings = site.source.settings
    if not isinstance(settings, ShortcodeSettings):
        return []
    if site.freshness:
        return _count(site.freshness.withheld_by_item(), settings, sample_note="")
    assert isinstance(site.source, LiveSource)  # Any other source has an index.
    newest = await site.source.candidates(CandidateQuery((), _SAMPLE_ITEMS, newest_first=True))
    sample_note = ""
    if len(newest) == _SAMPLE_ITEMS:
        sample_note = f" of the newest {_SAMPLE_ITEMS}"
    return _count([item.withheld for item in newest], settings, sample_note)


def _count(
    by_item: Iterable[Sequence[Withheld]], settings: ShortcodeSettings, sample_note: str
) -> list[WithheldCount]:
    times: Counter[Withheld] = Counter()
    items: Counter[Withheld] = Counter()
    for withheld_in_item in by_item:
        times.update(withheld_in_item)
        items.update(set(withheld_in_item))
    commonest_first = sorted(times, key=lambda withheld: (-times[withheld], withheld))
    counts = []
    for withheld in commonest_first[:_MAX_NAMES]:
        amount = (
            f"{format_count(times[withheld], 'time')} in {format_count(items[withheld], 'item')}{sample_note}"
        )
        count = WithheldCount(
            name=withheld.name,
            times=times[withheld],
            items=items[withheld],
            is_unknown=withheld.is_unknown,
            description=f"`{withheld.name}`, {amount}; {_advice(withheld, settings)}",
        )
        counts.append(count)
    return counts


def _advice(withheld: Withheld, settings: ShortcodeSettings) -> str:
    if withheld.is_unknown:
        names = json.dumps([*settings.shown_shortcodes, withheld.name], ensure_ascii=False)
        return f"if every visitor sees that text, set shown_shortcodes = {names}"
    if withheld.name in (settings.hidden_shortcodes or ()):
        return "it is in `hidden_shortcodes`"
    return "the site keeps that text from some visitors"
