"""Cut folded Chinese text into words, and look words up in the segmenter's dictionary.

The dictionary spells words as simplified Chinese does, but `fold` turns 覆盖 into 复盖 and 著名 into 着名. So the
characters that `fold` merged are restored first.
"""

from math import log

from sitehub_core.text.folding import MERGED_INTO, fold, simplified_spellings

_DICTIONARY_TOTAL = 60_000_000
"""The sum of the frequencies of all words in the segmenter's dictionary."""


def cut_words(folded: str) -> list[str]:
    """Split a folded text into words, which are folded too."""
    return [fold(word) for word in _cut(dictionary_spelling(folded))]


def is_dictionary_word(folded: str) -> bool:
    """Return whether the segmenter's dictionary has a word that folds to this text."""
    import rjieba

    return any(map(rjieba.has_word, simplified_spellings(folded)))


def dictionary_spelling(folded: str) -> str:
    """Restore each character that `fold` merged into another, where that gives the text likelier words."""
    text = folded
    for offset, character in enumerate(folded):
        if character in MERGED_INTO:
            restored = text[:offset] + MERGED_INTO[character] + text[offset + 1 :]
            if _log_likelihood(restored) > _log_likelihood(text):
                text = restored
    return text


def _log_likelihood(text: str) -> float:
    """Score the words of a text by their frequencies, as the segmenter does when it chooses where to cut."""
    import rjieba

    # For a word of the dictionary, the suggested frequency is about the one that it has.
    return sum(log(rjieba.suggest_freq(word) / _DICTIONARY_TOTAL) for word in _cut(text))


def _cut(text: str) -> list[str]:
    import rjieba

    # The segmenter's own guessing at new words is off, because it glues names to the verbs beside them.
    words: list[str] = rjieba.cut(text, False)
    return words
