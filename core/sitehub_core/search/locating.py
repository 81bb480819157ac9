"""Finding the line of a marked text that holds the most of a query, without looking at every line."""

from typing import NamedTuple

from sitehub_core.search.document import Searchable

_MOST_OCCURRENCES = 8
_MOST_LEAPS = 200


class LineMatch(NamedTuple):
    """A line of marked text that holds some of a query."""

    share: float
    """How much of the subject's weight it holds, from 0 to 1."""
    start: int
    text: str


NO_LINE = LineMatch(0.0, -1, "")


_Present = list[tuple[float, str]]
"""The words that a text holds, weightiest first: each one's share, and the needle that it was found by."""


Weighted = list[tuple[float, tuple[str, ...]]]
"""Words or terms, each as its weight and its needles."""


def weight_in(text: str, words: Weighted) -> float:
    total = 0.0
    for weight, needles in words:
        for needle in needles:
            if needle in text:
                total += weight
                break
    return total


class Locator:
    """Finds the line that holds the most of one query's words."""

    def __init__(self, words: Weighted, verbatim: str) -> None:
        """`words` has each one's share of the subject and its needles, weightiest first."""
        self._words, self._verbatim = words, verbatim

    def beyond(self, title: str) -> "Locator | None":
        """One for the words that the title lacks, if it has some and lacks some."""
        words = [word for word in self._words if not any(map(title.__contains__, word[1]))]
        if len(words) in (0, len(self._words)):
            return None
        return Locator(words, self._verbatim)

    def share(self, text: str) -> float:
        return weight_in(text, self._words)

    def best(self, text: str, absent: set[str], start: int = 0) -> LineMatch:
        """The first of the best lines from `start` on. `absent` is the needles known not to be there, and grows."""
        if self._verbatim and self._verbatim not in absent:
            if (at := text.find(self._verbatim, start)) >= 0:
                return self._line_at(text, at)
            absent.add(self._verbatim)
        present: _Present = []
        firsts = []
        for share, needles in self._words:
            for needle in needles:
                if needle not in absent and (at := text.find(needle, start)) >= 0:
                    present.append((share, needle))
                    firsts.append(at)
                    break
                absent.add(needle)
        if len(present) < 2:
            return self._line_at(text, firsts[0]) if present else NO_LINE
        return self._line_with_all(text, present, firsts) or self._line_with_most(text, present, firsts)

    def _line_with_all(self, text: str, present: _Present, firsts: list[int]) -> LineMatch | None:
        """Each leap goes to the line where the farthest word next occurs, so common words cost no more."""
        nexts, farthest = firsts.copy(), max(firsts)
        for _ in range(_MOST_LEAPS):
            start, together = text.rfind("\n", 0, farthest) + 1, True
            for index, (_, needle) in enumerate(present):
                if nexts[index] < start:
                    nexts[index] = at = text.find(needle, start)
                    if at < 0:
                        return None
                    if at > farthest:
                        farthest, together = at, False
            if together:
                return self._line_at(text, start)
        return None

    def _line_with_most(self, text: str, present: _Present, firsts: list[int]) -> LineMatch:
        """Look around the weightiest words, and around lighter ones only while they could still do better."""
        best = self._line_at(text, firsts[0])
        if len(present) == 2:
            return best
        remaining = sum([share for share, _ in present])
        for (share, needle), at in zip(present[:-1], firsts, strict=False):
            if best.share >= remaining:
                break
            for _ in range(_MOST_OCCURRENCES):
                line = self._line_at(text, at)
                best = line if line.share > best.share else best
                if (at := text.find(needle, line.start + len(line.text))) < 0:
                    break
            remaining -= share
        return best

    def _line_at(self, text: str, at: int) -> LineMatch:
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at)
        line = text[start:end] if end >= 0 else text[start:]
        return LineMatch(self.share(line), start, line)


class Scan:
    """One text looked through for one query. That is much of a search's cost, so nothing is looked for twice."""

    __slots__ = ("_first", "_locator", "absent", "text")

    def __init__(self, locator: Locator, text: str, absent: set[str] | None = None) -> None:
        self._locator, self.text = locator, text
        self._first: LineMatch | None = None
        self.absent = absent or set()
        """Needles known not to be in the text."""

    def best(self) -> LineMatch:
        if self._first is None:
            self._first = self._locator.best(self.text, self.absent) if self.text else NO_LINE
        return self._first

    def best_two(self) -> list[LineMatch]:
        """The best line, if any holds a word, and the next one that is as good."""
        if not (first := self.best()).share:
            return []
        second = self._locator.best(self.text, set(self.absent), first.start + len(first.text))
        return [first, second] if second.share >= first.share else [first]


class Match:
    """One item beside one query: what scoring has located is there for the summary."""

    __slots__ = ("headings", "own", "text", "written")

    def __init__(self, locator: Locator, text: Searchable, written: Searchable) -> None:
        """`text` is `written` without its accidental matches."""
        self.text, self.written = text, written
        self.own = Scan(locator, text.body[: text.boilerplate_at])
        self.headings = Scan(locator, text.headings)
