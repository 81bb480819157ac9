"""Find URLs in queries and texts, and normalise them so that all URLs of one web page give the same key."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

_HAN = "\u3400-\u9fff"
_ADDRESS_IN_PROSE = re.compile(
    r"https?://(?:"
    r"[!#-'*-;=?-Z\\^_a-z|~]++"  # Printable ASCII, but for brackets, `"` and the backtick.
    r"|\([^\s()]*+\)|\[[!-Z]*+\]"  # Brackets, if they are balanced.
    # Chinese after a separator is part of the address. After a letter, it is the sentence going on.
    rf"|(?<=[/=#_+-])[{_HAN}][\w{_HAN}]*+"
    r")+",
    re.ASCII,
)
# An address that ends at a `)`, `"` or `>`, as in a Markdown or HTML link. It may hold any letters.
_DELIMITED_ADDRESS = re.compile(r'(?:[^\s()<>"]++|\([^\s()]*+\)){1,50}+(?=[)">]| ")')
_OPENING_DELIMITERS = ("(", '"', "<")
_TRAILING_PUNCTUATION = ".,;:!?*'~|\\"

_ADDRESS_PARTS = re.compile(
    r"(?:(?:https?:)?//(?:[^/?#@]*@)?(?P<host>[^/?#]*))?(?P<path>[^?#]*)\??(?P<query>[^#]*)#?(?P<fragment>.*)",
    re.I | re.S,
)
_WITH_SCHEME = re.compile(r"https?://[^\s/?#]+(?:[/?#]\S*)?", re.I)
# `example.com/a`, but not `vue.js/guide`, whose "domain" is a file's extension.
_HOST_AND_PATH = re.compile(
    r"(?:[a-z0-9-]+\.)+(?!(?:js|ts|py|md|css|html?|json|ya?ml|txt)/)[a-z]{2,}(?::\d+)?/\S*", re.I
)
_HTML_SUFFIX = re.compile(r"(?:/index)?\.html?$", re.I)
# The query parameters that track a visitor or sign a link, and do not choose the page.
_IGNORED_PARAMETER = re.compile(
    r"(?:utm_\w+|spm\w*|from|from_source|ref|ref_src|referrer|source|share_\w+|vd_source|fbclid|gclid|msclkid|si"
    r"|hmsr|isappinstalled|scene|chksm|x-amz-[\w-]+|x-oss-[\w-]+)(?:=|$)",
    re.I,
)


class Address(NamedTuple):
    """A URL that a caller gave as a search keyword or as an item's id."""

    key: str
    """The URL as normalised by `address_key`."""
    fragment: str
    """The decoded anchor within the page, or an empty string."""
    has_scheme: bool


@lru_cache(maxsize=16)
def read_address(text: str) -> Address | None:
    """Parse a text that is a single URL, with or without `https://`. Return None for other text, such as `vue.js`."""
    text = text.strip().strip('<>"“”')
    has_scheme = bool(_WITH_SCHEME.fullmatch(text))
    if not has_scheme and not _HOST_AND_PATH.fullmatch(text):
        return None
    _, _, fragment = text.partition("#")
    if _is_hash_route(fragment):
        _, _, fragment = fragment.partition("?id=")  # docsify writes an anchor as `#/guide?id=install`.
    url = text if has_scheme else f"//{text}"
    return Address(address_key(url), unquote(fragment), has_scheme)


def address_key(address: str) -> str:
    """Normalise a URL to a key that is the same for every way of writing the URL of one web page.

    `https://www.Example.com/a/index.html?utm_source=x#top` gives `example.com/a`. The key of a URL that has no host
    starts with a slash.
    """
    parts = _ADDRESS_PARTS.fullmatch(address.strip())
    assert parts  # Every part is optional.
    host, path, query, fragment = parts.groups("")

    host = host.lower().removeprefix("www.").removesuffix(":443").removesuffix(":80")
    path = _normalise_path(f"/{path.lstrip('/')}")
    if _is_hash_route(fragment):
        route, _, _ = fragment.partition("?")
        path += _normalise_path(route)
    if host == "github.com":  # GitHub ignores the case of owners' and repositories' names.
        path = path.lower()

    if query:
        query = _normalise_query(query)
    if query:
        return f"{host}{path}?{query}"
    return host + path


def written_addresses(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text of each `http` or `https` URL in prose, Markdown or HTML."""
    if "://" not in text:
        return
    for match in _ADDRESS_IN_PROSE.finditer(text):
        yield match.start(), match[0].rstrip(_TRAILING_PUNCTUATION)


def linked_keys(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the normalised form (`address_key`) of each URL in a Markdown text."""
    for start, address in written_addresses(markdown):
        if markdown.endswith(_OPENING_DELIMITERS, 0, start):
            delimited = _DELIMITED_ADDRESS.match(markdown, start)
            if delimited:
                address = delimited[0]
        yield start, address_key(address)


def _is_hash_route(fragment: str) -> bool:
    """Return whether a URL's fragment is a route of a single-page application, as in `#/guide` or `#!/guide`."""
    return fragment.startswith(("/", "!/"))


def _normalise_path(path: str) -> str:
    """Decode a path, and remove a final `.html`, `/index.html` or slash."""
    return _HTML_SUFFIX.sub("", unquote(path)).rstrip("/")


def _normalise_query(query: str) -> str:
    """Decode and sort the parameters of a URL's query string, and remove those for tracking or signing."""
    parameters = []
    for encoded in query.replace("&amp;", "&").split("&"):
        parameter = unquote(encoded)
        if parameter and not _IGNORED_PARAMETER.match(parameter):
            parameters.append(parameter)
    return "&".join(sorted(parameters))
