"""Choose the sample of a site's items whose web pages are opened, favouring items that might hide text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

SAMPLE_SIZE = 50
WARNING_WORDS = ("可见", "隐藏", "提取码", "密码", "付费", "会员", "hide", "secret", "members", "password")
"""Words that suggest, in an item's text, that a part of the text is not for every visitor."""

_WARNING_WORD = re.compile("|".join(WARNING_WORDS), re.IGNORECASE)
# Repeated examples fill the sample only up to this size, which leaves a fifth for evenly spread items.
_MAX_TARGETED_ITEMS = SAMPLE_SIZE * 4 // 5
_MAX_EXAMPLES_PER_FEATURE = 5


@dataclass(frozen=True, slots=True)
class ItemProfile:
    """An item that may be chosen for the sample of web pages to open.

    Its features, such as its categories and tags, are used to make the sample varied.
    """

    id: str
    url: str
    groups: frozenset[str] = frozenset()
    """The item's categories, and its top-level folder if it is a file. A site may make a whole such group private."""
    shortcodes: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    warning_words: frozenset[str] = frozenset()
    """The words in the item's text, such as "password", that suggest hidden content."""


@dataclass(slots=True)
class Inventory:
    """The items from which a site's sample is chosen, newest first: those whose links are on the site's own hosts."""

    items: list[ItemProfile]
    offsite_count: int = 0
    """The number of items that were left out because they link to other hosts."""
    is_complete: bool = True
    """Whether there was time to read every item of the site."""

    @property
    def is_all_offsite(self) -> bool:
        """Whether the site's items have links, but every link leads to another host."""
        return self.offsite_count > 0 and not self.items


_GetFeatures = Callable[[ItemProfile], frozenset[str]]


def find_warning_words(text: str) -> frozenset[str]:
    """Return the words in a text, such as "password" or 提取码, that suggest hidden content."""
    return frozenset(word.lower() for word in _WARNING_WORD.findall(text))


def folder_groups(item_id: str) -> list[str]:
    """Return the top folder of an item's id as a list: `["guide/"]` for `guide/a.md`, or `[]` for `42`.

    In a site that is a folder of pages, the top folders serve as categories.
    """
    folder, slash, _ = item_id.partition("/")
    return [folder + slash] if slash else []


def choose_sample(items: Sequence[ItemProfile], first_ids: Sequence[str] = ()) -> list[str]:
    """Return the ids of the items whose web pages should be opened: all of a small site, or 50 of a large site.

    As far as there is room, the sample holds `first_ids` and an item for each shortcode, category, folder and tag.
    Then come further items that might hide text, and the rest are spread evenly over the site.
    """
    if len(items) <= SAMPLE_SIZE:
        return [item.id for item in items]

    required_ids = set(first_ids)
    sample = [item for item in items if item.id in required_ids][:SAMPLE_SIZE]
    sample += _cover_features(items, sample, lambda item: item.shortcodes | item.groups, SAMPLE_SIZE)

    # Tags get their examples now only if all of them fit. A limit of one more shows whether they do.
    tag_examples = _cover_features(items, sample, lambda item: item.tags, SAMPLE_SIZE + 1)
    if len(sample) + len(tag_examples) <= SAMPLE_SIZE:
        sample += tag_examples

    # Each round adds one more example of each feature, so that a common shortcode cannot crowd out a rare one.
    for examples in range(1, _MAX_EXAMPLES_PER_FEATURE + 1):
        sample += _cover_features(
            items, sample, lambda item: item.shortcodes | item.warning_words, _MAX_TARGETED_ITEMS, examples
        )
    sample += _cover_features(items, sample, lambda item: item.tags, _MAX_TARGETED_ITEMS)

    remaining = _not_in_sample(items, sample)
    room = SAMPLE_SIZE - len(sample)
    for step in range(room):
        sample.append(remaining[step * len(remaining) // room])
    return [item.id for item in sample]


def _cover_features(
    items: Sequence[ItemProfile],
    sample: Sequence[ItemProfile],
    get_features: _GetFeatures,
    max_size: int,
    examples: int = 1,
) -> list[ItemProfile]:
    """Return the items to add to a sample so that each feature, such as a tag, occurs in it `examples` times.

    This is a greedy set cover: the item with the most features that are still needed is added next, until the sample
    has `max_size` items.
    """
    counts: Counter[str] = Counter()
    for item in sample:
        counts.update(get_features(item))
    candidates = [(item, get_features(item)) for item in _not_in_sample(items, sample)]

    added: list[ItemProfile] = []
    while len(sample) + len(added) < max_size:
        covered = {feature for feature, count in counts.items() if count >= examples}
        candidates = [(item, features - covered) for item, features in candidates if not features <= covered]
        if not candidates:
            break
        gains = [len(features) for _, features in candidates]
        best_item, needed_features = candidates.pop(gains.index(max(gains)))
        added.append(best_item)
        counts.update(needed_features)
    return added


def _not_in_sample(items: Sequence[ItemProfile], sample: Sequence[ItemProfile]) -> list[ItemProfile]:
    sampled_ids = {item.id for item in sample}
    return [item for item in items if item.id not in sampled_ids]
