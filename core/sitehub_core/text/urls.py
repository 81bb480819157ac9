"""Resolve a page's links as a browser does, by the WHATWG URL standard."""

from urllib.parse import unquote

import ada_url

_PUNYCODE_PREFIX = "xn--"


def resolve_link(base: str, link: str) -> str | None:
    """Return the absolute URL of `link` on the page at `base`, or None if the two make no valid URL.

    Characters are not percent-encoded or decoded, so that the URL can still be read and searched: `图.png` on
    `https://例子.cn/a%20b/` gives `https://例子.cn/a%20b/图.png`.
    """
    # ada percent-encodes Chinese. With each `%` escaped first, one `unquote` undoes only what ada encoded.
    try:
        url = ada_url.URL(link.replace("%", "%25"), base.replace("%", "%25"))
    except ValueError:
        return None
    resolved = unquote(url.href)

    host = url.hostname
    ada_encoded_the_host = _PUNYCODE_PREFIX in host and host not in f"{base} {link}".lower()
    if ada_encoded_the_host:
        return resolved.replace(host, ada_url.idna.decode(host), 1)
    return resolved
