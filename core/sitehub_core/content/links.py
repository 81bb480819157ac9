"""Turn the address in a link into one that works outside its page, and is safe to write in Markdown."""

import re
from urllib.parse import quote

from sitehub_core.text.urls import resolve_link

_BREAKS_MARKDOWN_LINK = re.compile(r'[\s<>"\\|]')
_SCHEME_OR_WWW = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|www\.")


def is_relative(address: str) -> bool:
    """Return whether an address starts with neither a scheme, such as `https:`, nor `www.`."""
    return not _SCHEME_OR_WWW.match(address)


def absolute_link(address: str, base_url: str) -> str:
    """Resolve a relative address against `base_url`, and percent-encode what would break a Markdown link.

    The address is only encoded if `base_url` is empty, or if the two make no valid URL.
    """
    address = _BREAKS_MARKDOWN_LINK.sub(lambda character: quote(character[0]), address.strip())
    if not base_url or not is_relative(address):
        return address
    return resolve_link(base_url, address) or address
