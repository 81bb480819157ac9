"""English words in lists and in messages."""


def word_set(text: str) -> frozenset[str]:
    """The words of a list that spaces separate."""
    return frozenset(text.split())


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in `1 item` and `2 items`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"
