"""Check the length of a text that a caller sent."""

from sitehub_core.model.errors import RequestError
from sitehub_core.model.limits import MAX_LINK_CHARS
from sitehub_core.text.addresses import read_address


def length_limit(text: str, usual_limit: int) -> int:
    """Return how many characters a text may have: `MAX_LINK_CHARS` if it is a URL, or else `usual_limit`."""
    if read_address(text[: MAX_LINK_CHARS + 1]):
        return MAX_LINK_CHARS
    return usual_limit


def check_length(name: str, text: str, limit: int) -> None:
    """Raise `RequestError` if a text is longer than `limit`. The message calls the text `name`."""
    if len(text) > limit:
        raise RequestError(f"{name} has {len(text)} characters and the limit is {limit}; shorten it")
