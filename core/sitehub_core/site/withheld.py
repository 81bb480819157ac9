"""Counting what a site withholds from its items, and saying how to let it in."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from sitehub_core.content.settings import ShortcodeSettings
from sitehub_core.model.items import Withheld
from sitehub_core.model.source import CandidateQuery, LiveSource
from sitehub_core.model.wire import WithheldCount
from sitehub_core.site.site import Site
from sitehub_core.text.words import counted

_SAMPLE_ITEMS = 200
_MOST_NAMES = 200


async def count_withheld(site: Site) -> list[WithheldCount]:
    """Count each withheld name, the commonest first. A site with no index is judged by its newest items."""
    settings = site.source.settings
    if not isinstance(settings, ShortcodeSettings):
        return []
    if site.refresher:
        return _tally(site.refresher.withheld(), settings, "")
    assert isinstance(site.source, LiveSource)  # Any other source has an index.
    newest = await site.source.candidates(CandidateQuery((), _SAMPLE_ITEMS, newest_first=True))
    scope = f" of the newest {_SAMPLE_ITEMS}" if len(newest) == _SAMPLE_ITEMS else ""
    return _tally((item.withheld for item in newest), settings, scope)


def _tally(
    by_item: Iterable[Sequence[Withheld]], settings: ShortcodeSettings, scope: str
) -> list[WithheldCount]:
    times: Counter[Withheld] = Counter()
    items: Counter[Withheld] = Counter()
    for withheld in by_item:
        times.update(withheld)
        items.update(set(withheld))
    counts = []
    for each in sorted(times, key=lambda each: (-times[each], each))[:_MOST_NAMES]:
        amount = f"{counted(times[each], 'time')} in {counted(items[each], 'item')}{scope}"
        count = WithheldCount(
            name=each.name,
            times=times[each],
            items=items[each],
            is_unknown=each.is_unknown,
            description=f"`{each.name}`, {amount}; {_advice(each, settings)}",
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
