"""Make a link's URL absolute, so that it works outside its page, and safe to write in Markdown."""

import re
from urllib.parse import quote

from sitehub_core.text.urls import resolve_link

_BREAKS_MARKDOWN_LINK = re.compile(r'[\s<>"\\|]')
_SCHEME_OR_WWW = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|www\.")


def is_relative(address: str) -> bool:
    """Return whether a URL is relative: it does not start with a scheme, such as `https:`, or with `www.`."""
    return not _SCHEME_OR_WWW.match(address)


def absolute_link(address: str, base_url: str) -> str:
    """Resolve a relative URL against `base_url`, and percent-encode the characters that would break a Markdown link.

    If `base_url` is empty, or resolving gives no valid URL, the URL is still encoded but stays relative.
    """
    address = _BREAKS_MARKDOWN_LINK.sub(lambda character: quote(character[0]), address.strip())
    if not base_url or not is_relative(address):
        return address
    return resolve_link(base_url, address) or address
