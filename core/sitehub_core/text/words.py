"""Small helpers for English words, in word lists and in messages."""


def word_set(text: str) -> frozenset[str]:
    """Split a space-separated list of words into a set."""
    return frozenset(text.split())


def format_count(number: int, noun: str) -> str:
    """Return a number with its noun in the singular or the plural, as in `1 item` and `2 items`."""
    if number == 1:
        return f"{number} {noun}"
    return f"{number} {noun}s"
