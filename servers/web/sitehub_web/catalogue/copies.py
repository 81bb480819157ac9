"""Finding the articles that are copies of others, so that one text is one item.

Pages with the same title and nearly the same text are copies. So are a page and its canonical address, if their texts
agree. A page that only reprints others is a copy too.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from sitehub_web.addresses import extends_path
from sitehub_web.catalogue.site_texts import SiteTexts
from sitehub_web.catalogue.summaries import letters_of
from sitehub_web.pages.link_kinds import shape_of
from sitehub_web.pages.next_page import without_page_marks

_MIN_SHARED = 0.8
"""The share of a page's text that another must hold for the page to be its copy."""
_MIN_SHARED_BY_VIEW = 0.3
"""The same for a page that looks like another view of an article, such as one for printing, with text of its own."""
_MIN_SHARED_BY_EDITION = 0.6
"""The same for one page in two versions of some documentation."""
_MAX_COMPARISONS = 20
"""How many different texts under one title each page is compared with."""
_MIN_REPRINTED_PAGES = 2
_MIN_REPRINTED_LETTERS = 30
_VERSION = re.compile(r"(?:^|/)v?(\d{1,3}(?:\.(?:\d+|x))+|(?<=v)\d+)(?:-\w+)?/")
"""A folder for one version of some documentation, such as `1.2/`, `v3/` or `2.x/`."""
_UNRELEASED = re.compile(r"(?:^|/)(?:next|dev|develop|nightly|master|main|canary|beta|legacy|old)/")
_LANGUAGE = re.compile(r"(?:^|/)(en|ja|ko|fr|de|es|ru|pt|it|vi|zh)(?:[-_][a-z]{2,4})?/", re.I)


class CopyFinder:
    """Compares a site's articles with one another."""

    def __init__(self, articles: Mapping[str, Sequence[str]], site: SiteTexts) -> None:
        """`articles` gives the paths of each article's pages, by the path of its first page."""
        self._articles = articles
        self._site = site
        self._runs_of = lru_cache(maxsize=2 * _MAX_COMPARISONS)(self._load_runs)

    def find_originals(self) -> dict[str, str]:
        """Return the path of each copy's original, by the copy's path. It is "" for a reprint of several pages."""
        originals = self._by_canonical_address()
        originals |= self._by_title([path for path in self._articles if path not in originals])
        originals |= self._by_reprint([path for path in self._articles if path not in originals])
        for path, original in originals.items():
            originals[path] = originals.get(original, original)
        return originals

    def _by_canonical_address(self) -> dict[str, str]:
        """Match pages with their canonical addresses. Some themes give every page the same one, so the text decides."""
        first_pages = {part: path for path, parts in self._articles.items() for part in parts}
        originals: dict[str, str] = {}
        for path in self._articles:
            canonical = self._site.pages[path].canonical
            original = first_pages.get(self._site.find(canonical) or "") if canonical is not None else None
            if not original or original == path or originals.get(original) == path:
                continue
            is_view = self._is_view_of(path, original)
            own_letters = {self._site.summaries[each].own_letters for each in (path, original)}
            is_same_line = (
                not self._site.own_runs(path) and len(own_letters) == 1 and self._has_title_of(path, original)
            )
            if is_same_line or self._share_in(path, original) >= (
                _MIN_SHARED_BY_VIEW if is_view else _MIN_SHARED
            ):
                originals[path] = original
        return originals

    def _by_title(self, paths: list[str]) -> dict[str, str]:
        groups = defaultdict(list)
        for path in paths:
            groups[self._title_key(path)].append(path)
        shape_ranks = _rank_shapes(groups.values())
        originals = {}
        for group in groups.values():
            kept: list[str] = []
            kept_by_sketch: dict[tuple[int, ...], str] = {}
            for path in self._best_first(group, shape_ranks):
                sketch = tuple(self._site.summaries[path].sketch)
                candidates = kept[:_MAX_COMPARISONS]
                if sketch in kept_by_sketch:
                    candidates.insert(0, kept_by_sketch[sketch])
                original = next((other for other in candidates if self._is_copy(path, other)), None)
                if original:
                    originals[path] = original
                else:
                    kept.append(path)
                    kept_by_sketch[sketch] = path
        return originals

    def _by_reprint(self, paths: list[str]) -> dict[str, str]:
        """Find the pages that hold other pages whole: several of them, or one in another view such as for printing."""
        paths_by_run = defaultdict(list)
        for path in paths:
            for run in self._site.summaries[path].sketch:
                paths_by_run[run].append(path)
        sketched_runs = paths_by_run.keys() - self._site.boilerplate if paths else set()

        originals: dict[str, str] = {}
        for path in paths:
            summary = self._site.summaries[path]
            if summary.day and summary.fits_layout and "?" not in path and not self._has_parent(path):
                continue
            found_runs = sketched_runs.intersection(self._site.runs(path))
            others = {other for run in found_runs for other in paths_by_run[run][:_MAX_COMPARISONS]} - {path}
            original = self._reprinted_by(path, sorted(others - originals.keys()))
            if original is not None:
                originals[path] = original
        return originals

    def _reprinted_by(self, path: str, others: list[str]) -> str | None:
        """Return the one article that a page is a view of, "" if it is made of several, or None if it is neither."""
        for other in others:
            if self._is_view_of(path, other) and self._share_in(other, path) >= _MIN_SHARED_BY_VIEW:
                return other
        summaries = self._site.summaries
        smaller = [
            other
            for other in others
            if _MIN_REPRINTED_LETTERS <= summaries[other].letters < summaries[path].letters
        ]
        if len(smaller) < _MIN_REPRINTED_PAGES:
            return None
        runs_left = self._site.own_runs(path)
        run_count = len(runs_left)
        reprinted_count = 0
        for other in smaller:
            shared = runs_left.intersection(self._site.runs(other))
            reprinted_count += bool(shared)
            runs_left -= shared
        is_reprint = (
            reprinted_count >= _MIN_REPRINTED_PAGES and len(runs_left) <= (1 - _MIN_SHARED) * run_count
        )
        return "" if is_reprint else None

    def _is_copy(self, path: str, other: str) -> bool:
        """Return whether a page is a copy of a better-ranked page with the same title."""
        summaries = self._site.summaries
        if summaries[path].is_thread and summaries[other].is_thread and extends_path(path, other):
            return True  # A thread in another order, or with one author's posts, may share no run with it.
        share = self._share_in(path, other)
        larger_share = max(share, self._share_in(other, path))
        if self._is_view_of(path, other):
            return larger_share >= _MIN_SHARED_BY_VIEW
        if self._differ_only_in_edition(path, other):
            return larger_share >= _MIN_SHARED_BY_EDITION
        return share >= _MIN_SHARED

    def _differ_only_in_edition(self, path: str, other: str) -> bool:
        return _without_version(path) == _without_version(other)

    def _is_view_of(self, path: str, other: str) -> bool:
        """Return whether a page looks like another view of an article: its title, with a longer address or no theme."""
        if not self._has_title_of(path, other):
            return False
        summaries = self._site.summaries
        lacks_theme = summaries[other].fits_layout and not summaries[path].fits_layout
        is_less_than_thread = summaries[other].is_thread and not summaries[path].is_thread
        return lacks_theme or is_less_than_thread or extends_path(path, other)

    def _has_title_of(self, path: str, other: str) -> bool:
        title = self._title_key(other)
        return bool(title) and title in self._title_key(path)

    def _has_parent(self, path: str) -> bool:
        parent = path.rstrip("/").rpartition("/")[0]
        return parent in self._articles or f"{parent}/" in self._articles

    def _share_in(self, path: str, other: str) -> float:
        """Return the share of one article's text that another article holds."""
        runs = self._runs_of(path)
        other_runs = self._runs_of(other)
        if not runs:  # Texts too short for a run, such as a photo's, can be compared only whole.
            return float(self._site.pages[path].text_hash == self._site.pages[other].text_hash)
        return len(runs & other_runs) / len(runs)

    def _load_runs(self, path: str) -> set[int]:
        runs: set[int] = set()
        for part in self._articles[path]:
            runs.update(self._site.runs(part))
        return runs

    def _title_key(self, path: str) -> str:
        return letters_of(without_page_marks(self._site.summaries[path].title))

    def _best_first(self, group: list[str], shape_ranks: Mapping[str, tuple[int, int]]) -> list[str]:
        """Sort pages with one title so that the page that should stand for a text comes before its copies."""
        if len(group) == 1:
            return group
        shortest = sorted(group, key=len)[:_MAX_COMPARISONS]

        def rank(path: str) -> tuple[object, ...]:
            is_view = any(extends_path(path, other) for other in shortest if other != path)
            part_count = len(self._articles[path])
            return (
                *self._edition_rank(path),
                is_view,
                -part_count,
                shape_ranks[shape_of(path)],
                len(path),
                path,
            )

        return sorted(group, key=rank)

    def _edition_rank(self, path: str) -> tuple[object, ...]:
        """Return a key by which the canonical page, the current version and the default language sort first."""
        summary = self._site.summaries[path]
        canonical = self._site.pages[path].canonical
        names_other_address = canonical is not None and self._site.find(canonical) not in (
            None,
            path,
            self._site.front,
        )
        # A page that was never translated is still in the default language.
        default_language = _language_of(self._site.front) or ("en" if summary.title.isascii() else "zh")
        version = _VERSION.search(path)
        newest_first = [-int(number) for number in re.findall(r"\d+", version[1])] if version else []
        return (
            not summary.fits_layout,
            names_other_address,
            bool(_UNRELEASED.search(path)),
            bool(version),
            newest_first,
            _language_of(path) not in ("", default_language),
            path == self._site.front,
        )


def _rank_shapes(groups: Iterable[list[str]]) -> dict[str, tuple[int, int]]:
    """Return a sort key for each shape of address. A site's main shape has every title, and has each only once."""
    title_counts: Counter[str] = Counter()
    page_counts: Counter[str] = Counter()
    for group in groups:
        shapes = list(map(shape_of, group))
        title_counts.update(set(shapes))
        page_counts.update(shapes)
    return {shape: (-title_counts[shape], page_counts[shape]) for shape in page_counts}


def _language_of(path: str) -> str:
    language = _LANGUAGE.search(path)
    return language[1].lower() if language else ""


def _without_version(path: str) -> str:
    return re.sub(
        r"(?:^|/)(?:latest|stable|current)/", "/", _UNRELEASED.sub("/", _VERSION.sub("/", path))
    ).lstrip("/")
