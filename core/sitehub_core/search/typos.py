"""Correcting what no site has: a slip in a Latin name, a wrong homophone, or pinyin that was never converted.

Each site says how it writes the doubtful parts of a keyword. A part is replaced only if no site has it as typed.
"""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise, product
from typing import NamedTuple, Protocol

from sitehub_core.model.requests import SearchRequest
from sitehub_core.search.query import COMPOUND_WEIGHT, Query, Synonyms, parse_query
from sitehub_core.text.addresses import read_address
from sitehub_core.text.folding import fold
from sitehub_core.text.tokens import is_run, mark

SiteSpellings = dict[str, tuple[str, int]]
"""For each doubtful part, how a site writes it, and in how many items."""

_MOST_PARTS = 12
_LONGEST_WORD = 6
_SHORTEST_NAME, _LONG_NAME = 5, 9
_MOST_CHECKED = 8
_LETTERS = re.compile("[a-z]+")
_making_table = threading.Lock()


class Lexicon(Protocol):
    """What one site's items say. Needles are in marked form."""

    def may_hold(self, needle: str) -> bool:
        """Quick, and never wrongly false."""

    def holders(self, needle: str) -> int:
        """How many of the items that can be served now hold it."""

    def is_in_a_title(self, needle: str) -> bool: ...

    def words(self, prefix: str) -> Sequence[str]: ...

    def examples(self, needle: str) -> Iterator[str]:
        """Some text that holds it, as it was written."""


class SuspectWord(NamedTuple):
    """A word that may be a slip, with the neighbour that must go with it, if any."""

    before: str
    word: str
    after: str

    @property
    def text(self) -> str:
        return self.before + self.word + self.after


def correctable_query(request: SearchRequest, synonyms: Synonyms) -> Query | None:
    """The keyword, if it has a part that could be corrected."""
    query = None if read_address(request.keyword) else parse_query(request.keyword, synonyms)
    return query if query and suspect_words(query) else None


@lru_cache(maxsize=32)
def suspect_words(query: Query) -> list[SuspectWord]:
    import rjieba

    words = [w.text for w in query.subject if w.weight != COMPOUND_WEIGHT and not w.quoted and not w.synonyms]
    doubts = [SuspectWord("", word, "") for word in words if _LETTERS.fullmatch(word) and len(word) > 3]
    chinese = [word for word in words if is_run(word) and len(word) <= _LONGEST_WORD and word.isalpha()]
    doubts += [SuspectWord("", word, "") for word in chinese if len(word) > 1 and not rjieba.has_word(word)]
    typed = fold(query.typed)
    for first, second in pairwise(chinese):
        if first + second in typed and len(first + second) > 2:
            doubts += [SuspectWord(first, second, ""), SuspectWord("", first, second)]
    return doubts[: 2 * _MOST_PARTS]


def spellings_in(lexicon: Lexicon, query: Query) -> SiteSpellings:
    found: SiteSpellings = {}
    for doubt in suspect_words(query):
        if count := lexicon.holders(mark(doubt.text)):
            found[doubt.text] = doubt.text, count
            continue
        if doubt.word.isascii():
            guesses = [*_respelled_names(doubt.word, lexicon), *_from_pinyin(doubt.word, lexicon)]
        else:
            guesses = list(_respelled_words(doubt, lexicon))
        counted = [(guess, lexicon.holders(mark(guess))) for guess in guesses[: 4 * _MOST_CHECKED]]
        best = max([found.get(doubt.text, ("", 0)), *counted], key=lambda pair: pair[1])
        if best[1]:
            found[doubt.text] = best
    return found


def corrections(query: Query, answers: Iterable[Mapping[str, tuple[str, int]]]) -> dict[str, str]:
    """From each part as it was typed to its correction. Of parts that overlap, the shortest is taken."""
    votes: dict[str, dict[str, int]] = {doubt.text: {} for doubt in suspect_words(query)}
    for answer in answers:
        for text, (spelling, count) in answer.items():
            if text in votes:
                votes[text][spelling] = votes[text].get(spelling, 0) + count
    chosen: dict[str, str] = {}
    rest = fold(query.typed)
    for text in sorted(votes, key=len):
        if votes[text] and text not in votes[text] and text in rest:
            chosen[query.as_typed(text)] = max(votes[text], key=votes[text].__getitem__)
            rest = rest.replace(text, " ")
    return chosen


def corrected(keyword: str, chosen: Mapping[str, str]) -> str:
    whole = "|".join(rf"(?<![A-Za-z]){text}(?![A-Za-z])" if text.isascii() else text for text in chosen)
    return re.sub(whole, lambda found: chosen[found[0]], keyword)


def _respelled_names(name: str, lexicon: Lexicon) -> Iterator[str]:
    """The first letter must be right: `nacos` is not macOS."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    if len(name) < _SHORTEST_NAME:
        return
    allowed = 1 if len(name) < _LONG_NAME else 2
    stems = lexicon.words(f"<{name[0]}")
    # The index holds stems, and a slip may have kept the stemmer from taking an ending off.
    typed = {mark(name), f"<{name}>", *(f"<{name[:-cut]}>" for cut in (1, 2, 3) if len(name) - cut > 3)}
    near = {
        stem
        for form in typed
        for stem, _, _ in process.extract(form, stems, scorer=OSA.distance, score_cutoff=allowed, limit=4)
    }
    for stem in sorted(near):
        written = (word for text in lexicon.examples(stem) for word in _LETTERS.findall(fold(text)))
        own = [word for word in written if word[:3] == stem[1:4] and mark(word) == stem]
        yield from [word for word in own if OSA.distance(word, name) <= allowed][:1]


def _respelled_words(doubt: SuspectWord, lexicon: Lexicon) -> Iterator[str]:
    import rjieba

    for word in _homophones(doubt.word):
        text = doubt.before + word + doubt.after
        if not lexicon.may_hold(text):
            continue
        # Any two characters meet somewhere, at the edge of two words.
        is_word = rjieba.has_word(word if len(word) > 1 else text)
        if is_word or lexicon.is_in_a_title(text) or (len(word) == 1 and lexicon.holders(text) > 1):
            yield text


def _from_pinyin(letters: str, lexicon: Lexicon) -> Iterator[str]:
    import rjieba

    by_sound, beginnings = _characters_by_sound(), {0: [""]}
    for start in range(len(letters)):
        for end in range(start + 1, min(start + 6, len(letters)) + 1) if beginnings.get(start) else ():
            longer = (
                text + last for text in beginnings[start] for last in by_sound.get(letters[start:end], "")
            )
            beginnings.setdefault(end, []).extend(t for t in longer if len(t) < 2 or lexicon.may_hold(t[-2:]))
            del beginnings[end][200:]
    for text in beginnings.get(len(letters), ()):
        if len(text) > 1 and (rjieba.has_word(text) or (len(text) > 2 and lexicon.holders(text))):
            yield text


@lru_cache(maxsize=64)
def _homophones(word: str) -> list[str]:
    """With one character changed, or, if that makes a word of the dictionary, both of two."""
    import rjieba

    by_sound = _characters_by_sound()
    alike = [dict.fromkeys(c for sound in _sounds(each) for c in by_sound.get(sound, "")) for each in word]
    found = [word[:at] + other + word[at + 1 :] for at, others in enumerate(alike) for other in others]
    found += filter(rjieba.has_word, map("".join, product(*alike))) if len(word) == 2 else ()
    return [text for text in dict.fromkeys(found) if text != word]


def _sounds(character: str) -> list[str]:
    # Single characters are enough, in a tenth of the memory.
    os.environ.setdefault("PYPINYIN_NO_PHRASES", "1")
    from pypinyin import Style, pinyin

    return pinyin(character, Style.NORMAL, heteronym=True)[0][:2]


def _characters_by_sound() -> dict[str, str]:
    # Every site asks at the same moment, and six threads making the table would stall the gateway for seconds.
    with _making_table:
        return _table_of_sounds()


@cache
def _table_of_sounds() -> dict[str, str]:
    """Those of GB 2312, which are what an input method offers first."""
    codes = (bytes((row, cell)) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF))
    by_sound: dict[str, str] = {}
    for character in filter(None, (code.decode("gb2312", "ignore") for code in codes)):
        for sound in _sounds(character):
            by_sound[sound] = by_sound.get(sound, "") + character
    return by_sound
