"""Find the line of a tokenised text that contains the most of a query, without looking at every line."""

from typing import NamedTuple

from sitehub_core.search.document import Searchable

_MAX_LINES_PER_WORD = 8
"""The most lines to examine for each query word, when no single line has all of the words."""
_MAX_SKIPS = 200
"""The most jumps that `_line_with_all` makes through a text before it gives up."""

WeightedNeedles = list[tuple[float, tuple[str, ...]]]
"""A query's words or terms, each as its weight and its needles (the tokenised strings that count as a match)."""


class LineMatch(NamedTuple):
    """A line of tokenised text, and how much of a query it contains."""

    share: float
    """The fraction of the query's words that the line contains, by weight, from 0 to 1."""
    start: int
    text: str

    @property
    def end(self) -> int:
        """The offset just after the line's last character."""
        return self.start + len(self.text)


NO_LINE = LineMatch(0.0, -1, "")


def weight_in(text: str, words: WeightedNeedles) -> float:
    """Return the total weight of the words that occur in a tokenised text."""
    total = 0.0
    for weight, needles in words:
        for needle in needles:
            if needle in text:
                total += weight
                break
    return total


class Locator:
    """Finds the line of a tokenised text that contains the most of one query's words, by weight."""

    def __init__(self, words: WeightedNeedles, verbatim: str) -> None:
        """Set up the locator for one query.

        `words` are sorted heaviest first, and their weights add up to 1. `verbatim` is `Query.verbatim`: if it is not
        empty, a line that contains it beats every other.
        """
        self._words = words
        self._verbatim = verbatim

    def without_words_of(self, title: str) -> "Locator | None":
        """Return a locator for only the query words that a title lacks, or None if it lacks all or none of them."""
        lacking = []
        for share, needles in self._words:
            if not any(needle in title for needle in needles):
                lacking.append((share, needles))
        if not lacking or len(lacking) == len(self._words):
            return None
        return Locator(lacking, self._verbatim)

    def share(self, text: str) -> float:
        """Return the fraction of the query's words that a tokenised text contains, by weight, from 0 to 1."""
        return weight_in(text, self._words)

    def best(self, text: str, absent: set[str], start: int = 0) -> LineMatch:
        """Return the line, from offset `start` on, that contains the most of the query. The earliest wins a tie.

        `absent` caches the search strings that are known not to be in the text. They are skipped, and newly missed ones
        are added.
        """
        if self._verbatim and self._verbatim not in absent:
            offset = text.find(self._verbatim, start)
            if offset >= 0:
                return self._line_at(text, offset)
            absent.add(self._verbatim)

        # The three lists are in step, with an entry for each word that the text contains.
        shares = []
        found_needles = []
        first_offsets = []
        for share, needles in self._words:
            for needle in needles:
                if needle in absent:
                    continue
                offset = text.find(needle, start)
                if offset >= 0:
                    shares.append(share)
                    found_needles.append(needle)
                    first_offsets.append(offset)
                    break
                absent.add(needle)

        if not found_needles:
            return NO_LINE
        if len(found_needles) == 1:
            return self._line_at(text, first_offsets[0])
        line = self._line_with_all(text, found_needles, first_offsets)
        return line or self._line_with_most(text, shares, found_needles, first_offsets)

    def _line_with_all(self, text: str, needles: list[str], first_offsets: list[int]) -> LineMatch | None:
        """Return the first line that contains all of the strings in `needles`, or None if none is found.

        Each round takes the next occurrence of every string, and jumps to the line of the farthest one. So a common
        word costs no more than a rare one.
        """
        next_offsets = first_offsets.copy()
        farthest = max(first_offsets)
        for _ in range(_MAX_SKIPS):
            line_start = text.rfind("\n", 0, farthest) + 1
            has_moved = False
            for index, needle in enumerate(needles):
                if next_offsets[index] >= line_start:
                    continue
                offset = text.find(needle, line_start)
                if offset < 0:
                    return None
                next_offsets[index] = offset
                if offset > farthest:
                    farthest = offset
                    has_moved = True
            if not has_moved:
                return self._line_at(text, line_start)
        return None

    def _line_with_most(
        self, text: str, shares: list[float], needles: list[str], first_offsets: list[int]
    ) -> LineMatch:
        """Return the line with the most of the query, in a text where no line has all of the words.

        The lines that contain the highest-weighted word are tried first. The lines of each further word are tried only
        if they could still beat the best so far.
        """
        best = self._line_at(text, first_offsets[0])
        if len(needles) == 2:  # No line has both, so none beats a line with the heavier word.
            return best
        best_possible = sum(shares)
        for share, needle, first_offset in zip(shares[:-1], needles, first_offsets, strict=False):
            if best.share >= best_possible:
                break
            offset = first_offset
            for _ in range(_MAX_LINES_PER_WORD):
                line = self._line_at(text, offset)
                if line.share > best.share:
                    best = line
                offset = text.find(needle, line.end)
                if offset < 0:
                    break
            best_possible -= share
        return best

    def _line_at(self, text: str, offset: int) -> LineMatch:
        start = text.rfind("\n", 0, offset) + 1
        end = text.find("\n", offset)
        if end < 0:
            end = len(text)
        line = text[start:end]
        return LineMatch(weight_in(line, self._words), start, line)


class Scan:
    """Finds the lines of one text that best match one query, and caches what it learns.

    Scanning is much of a search's cost, so it remembers the best line, and which search strings the text lacks.
    """

    __slots__ = ("_best", "_locator", "absent", "text")

    def __init__(self, locator: Locator, text: str, absent: set[str] | None = None) -> None:
        self._locator = locator
        self._best: LineMatch | None = None
        self.text = text
        self.absent = absent or set()
        """The tokenised search strings that are known not to be in the text."""

    def best(self) -> LineMatch:
        """Return the text's first line with the most of the query, or `NO_LINE` if no line has a word of it."""
        if not self.text:
            return NO_LINE
        if self._best is None:
            self._best = self._locator.best(self.text, self.absent)
        return self._best

    def best_two(self) -> list[LineMatch]:
        """Return the text's best line for the query, if there is one, and the next line that is as good, if any."""
        first = self.best()
        if not first.share:
            return []
        # A needle that is absent from the rest of the text may still be in its start, so the set is copied.
        second = self._locator.best(self.text, set(self.absent), first.end)
        if second.share >= first.share:
            return [first, second]
        return [first]


class ItemScan:
    """The cached line searches (`Scan`) of one item's body and headings, shared by scoring and summarising."""

    __slots__ = ("body", "headings", "original", "text")

    def __init__(self, locator: Locator, text: Searchable, original: Searchable) -> None:
        self.original = original
        self.text = text
        """A copy of `original` with false matches blanked out: those that straddle two Chinese words."""
        self.body = Scan(locator, text.body[: text.boilerplate_at])
        """The scan of the item's own text, without boilerplate."""
        self.headings = Scan(locator, text.headings)
