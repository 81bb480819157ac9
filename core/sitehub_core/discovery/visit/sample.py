"""Choosing the items whose pages are worth opening."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

SAMPLE_SIZE = 50
HIDING_WORDS = ("可见", "隐藏", "提取码", "密码", "付费", "会员", "hide", "secret", "members", "password")
_HIDING = re.compile("|".join(HIDING_WORDS), re.IGNORECASE)
_MOST_SUSPECTS = SAMPLE_SIZE * 4 // 5
_USES_OF_A_SIGN = 5


@dataclass(frozen=True, slots=True)
class Prospect:
    """An item that could be opened, with what may set it apart from others."""

    id: str
    url: str
    groups: frozenset[str] = frozenset()
    """What a site may lock as a whole: a category, a folder, or the value of a flag."""
    shortcodes: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    """Words of its text that speak of hiding."""


@dataclass(slots=True)
class Survey:
    """The items of a site whose links a visitor may open, newest first."""

    prospects: list[Prospect]
    elsewhere: int = 0
    """How many items link to other hosts."""
    is_whole: bool = True
    """Whether there was time to read every item."""


_Traits = Callable[[Prospect], frozenset[str]]


def hiding_words(text: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _HIDING.findall(text))


def folder_of(item_id: str) -> list[str]:
    """The first folder of an id that is a path, which is a category to a folder of pages."""
    folder, slash, _ = item_id.partition("/")
    return [folder + slash] if slash else []


def chosen(prospects: Sequence[Prospect], first: Sequence[str] = ()) -> list[str]:
    """The ids of all of a small site's items, or of a large site's sample.

    That covers the ids in `first`, every shortcode, every group and every tag, as far as there is room. Then
    come further items that may hide something, and the rest are evenly spread.
    """
    if len(prospects) <= SAMPLE_SIZE:
        return [each.id for each in prospects]
    wanted = set(first)
    sample = [each for each in prospects if each.id in wanted][:SAMPLE_SIZE]
    sample += _covering(prospects, sample, lambda each: each.shortcodes | each.groups, SAMPLE_SIZE)

    for_tags = _covering(prospects, sample, lambda each: each.tags, SAMPLE_SIZE + 1)
    if len(sample) + len(for_tags) <= SAMPLE_SIZE:
        sample += for_tags
    # One use of each at a time, so that a common shortcode cannot crowd out a rare one.
    for uses in range(1, _USES_OF_A_SIGN + 1):
        sample += _covering(
            prospects, sample, lambda each: each.shortcodes | each.words, _MOST_SUSPECTS, uses
        )
    sample += _covering(prospects, sample, lambda each: each.tags, _MOST_SUSPECTS)

    taken = {each.id for each in sample}
    others = [each for each in prospects if each.id not in taken]
    room = SAMPLE_SIZE - len(sample)
    sample += [others[place * len(others) // room] for place in range(room)]
    return [each.id for each in sample]


def _covering(
    prospects: Sequence[Prospect], sample: Sequence[Prospect], traits_of: _Traits, size: int, uses: int = 1
) -> list[Prospect]:
    """The items to add, up to a sample of that size, for each trait to be in it that many times."""
    counts = Counter(trait for each in sample for trait in traits_of(each))
    taken = {each.id for each in sample}
    gains = [(each, traits_of(each)) for each in prospects if each.id not in taken]
    added: list[Prospect] = []
    while len(sample) + len(added) < size:
        covered = {trait for trait, count in counts.items() if count >= uses}
        gains = [(each, traits - covered) for each, traits in gains if not traits <= covered]
        if not gains:
            break
        place = max(range(len(gains)), key=lambda place: len(gains[place][1]))
        best, traits = gains.pop(place)
        added.append(best)
        counts.update(traits)
    return added
