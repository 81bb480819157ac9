"""Find URLs in queries and texts, and normalise them so that all URLs of one web page give the same key."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple
from urllib.parse import unquote

import ada_url

_HAN = "\u3400-\u9fff"
_ADDRESS_IN_PROSE = re.compile(
    r"https?://(?:"
    r"[!#-'*-;=?-Z\\^_a-z|~]++"  # Printable ASCII, but for brackets, `"` and the backtick.
    r"|\([^\s()]*+\)|\[[!-Z]*+\]"  # Brackets, if they are balanced.
    # Chinese after a separator is part of the address. After a letter, it is the sentence going on.
    rf"|(?:(?<=[/=#_+-])|(?<=//www\.))[{_HAN}][\w{_HAN}]*+"
    r")+",
    re.ASCII,
)
# An address that ends at a `)`, `"` or `>`, as in a Markdown or HTML link. It may hold any letters.
_DELIMITED_ADDRESS = re.compile(r'(?:[^\s()<>"]++|\([^\s()]*+\)){1,50}+(?=[)">]| ")')
_OPENING_DELIMITERS = ("(", '"', "<")
_MARKDOWN_ESCAPE = re.compile(r"\\(?=[_*~])")
_TRAILING_PUNCTUATION = ".,;:!?*'~|\\"

_STARTS_OF_WEB_URL = ("https:", "http:", "//")
_STAND_IN_HOST = "no-host.invalid"
_STAND_IN_BASE = f"https://{_STAND_IN_HOST}/"
_PUNYCODE_LABEL = re.compile(r"(?<![^.])xn--[a-z0-9-]+")
_HOST_OF_URL = re.compile(r"(?:[a-z]+:)?//([^/?#]*)", re.I)
_HOST_OF_KEY = re.compile(r"[^/?]*")
_WITH_SCHEME = re.compile(r"https?://[^\s/?#]+(?:[/?#]\S*)?", re.I)
# `example.com/a`, but not `vue.js/guide`, whose "domain" is a file's extension.
_HOST_AND_PATH = re.compile(
    rf"(?:[a-z0-9{_HAN}-]+\.)+(?!(?:js|ts|py|md|css|html?|json|ya?ml|txt)/)[a-z]{{2,}}(?::\d+)?/\S*", re.I
)
_HTML_EXTENSIONS = ("html", "htm")
_INDEX_PAGE = "/index"
_ESCAPE_RUN = re.compile(r"%[0-9A-Fa-f]{2}(?:%[0-9A-Fa-f]{2})*+")
_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid)=[^/;]*", re.I)
# The query parameters that track a visitor, name a session or sign a link, and do not choose the page.
_IGNORED_PARAMETER = re.compile(
    r"(?:utm_\w+|spm\w*|from|from_source|ref|ref_src|referrer|source|share_\w+|vd_source|fbclid|gclid|msclkid|si"
    r"|hmsr|isappinstalled|scene|chksm|x-amz-[\w-]+|x-oss-[\w-]+"
    r"|phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken)(?:=|$)",
    re.I,
)


class Address(NamedTuple):
    """A URL that a caller gave as a search keyword or as an item's id."""

    key: str
    """The URL as normalised by `address_key`."""
    fragment: str
    """The decoded anchor within the page, or an empty string."""
    has_scheme: bool
    exact_keys: tuple[str, ...]
    """The URL's `exact_key`, then that key without its fragment, without its ignored parameters, and without both."""


@lru_cache(maxsize=128)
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
    key, parameters, exact_fragment = _exact_parts(url)
    exact_keys = ["\t".join(parts) for parts in product([key], [parameters, ""], [exact_fragment, ""])]
    return Address(key, unquote(fragment), has_scheme, tuple(dict.fromkeys(exact_keys)))


def exact_key(address: str) -> str:
    """Normalise a URL like `address_key`, but keep its fragment and all its parameters.

    This tells apart items that have one `address_key`, such as `/notes#one` and `/notes#two`.
    """
    return "\t".join(_exact_parts(address))


def _exact_parts(address: str) -> tuple[str, str, str]:
    """Return a URL's `address_key`, the parameters that this key leaves out, and the decoded fragment."""
    before_fragment, _, fragment = address.strip().partition("#")
    _, _, query = before_fragment.partition("?")
    ignored = sorted(filter(_IGNORED_PARAMETER.match, _parameters(query)))
    return address_key(address), "&".join(ignored), _decode_escapes(fragment)


def address_key(address: str) -> str:
    """Normalise a URL to a key that is the same for every way of writing the URL of one web page.

    `https://www.Example.com/a/index.html?utm_source=x#top` gives `example.com/a`. The key of a URL that has no host
    starts with a slash. The URL is parsed as a browser does, so an international host is in punycode.
    """
    try:
        host, path, query, fragment = _split_url(address.strip())
    except ValueError:  # No browser can open it, as with `http://host:port/`, so it equals only itself.
        return address.strip()

    host = host.removeprefix("www.").removesuffix(":443").removesuffix(":80")
    path = _normalise_path(f"/{path.lstrip('/')}")
    if _is_hash_route(fragment):
        route, _, _ = fragment.partition("?")
        path += _normalise_path(route)
    if host == "github.com":  # GitHub ignores the case of names, and redirects `x.git` to `x`.
        path = path.lower().removesuffix(".git")

    if query:
        query = _normalise_query(query)
    if query:
        return f"{host}{path}?{query}"
    return host + path


def address_host(address: str) -> str:
    """Return a URL's host as it is written, in lower case and without `www.`. A relative link has none."""
    host = _HOST_OF_URL.match(address)
    if not host:
        return ""
    return host[1].lower().removeprefix("www.")


def host_spellings(key: str) -> list[str]:
    """Return an `address_key` and, if its host is in punycode, the same key with the host in Unicode."""
    host, *_ = _HOST_OF_KEY.findall(key)
    readable_host = _PUNYCODE_LABEL.sub(lambda label: ada_url.idna.decode(label[0]), host)
    if readable_host == host:
        return [key]
    return [key, readable_host + key.removeprefix(host)]


def written_addresses(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the text of each `http` or `https` URL in prose, Markdown or HTML."""
    if "://" not in text:
        return
    for match in _ADDRESS_IN_PROSE.finditer(text):
        yield match.start(), match[0].rstrip(_TRAILING_PUNCTUATION)


def without_addresses(text: str) -> str:
    """Return a text with a space in place of each `http` or `https` URL."""
    return _ADDRESS_IN_PROSE.sub(" ", text)


def linked_keys(markdown: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the normalised form (`address_key`) of each URL in a Markdown text."""
    for start, address in written_addresses(markdown):
        if markdown.endswith(_OPENING_DELIMITERS, 0, start):
            delimited = _DELIMITED_ADDRESS.match(markdown, start)
            if delimited:
                address = delimited[0]
        yield start, address_key(_MARKDOWN_ESCAPE.sub("", address))


def _split_url(address: str) -> tuple[str, str, str, str]:
    """Return a URL's host, path, query and fragment, as a browser writes them. Raise `ValueError` if it is invalid."""
    if not address.lower().startswith(_STARTS_OF_WEB_URL):
        # It is a path or an object's key, which may hold a colon.
        address = f"./{address}"

    # In a normalised URL these delimiters are unambiguous. Asking ada for each part would take twice as long.
    url = ada_url.join_url(_STAND_IN_BASE, address)
    url, _, fragment = url.partition("#")
    url, _, query = url.partition("?")
    _scheme, _, authority, path = url.split("/", 3)
    _login, _, host = authority.rpartition("@")
    if host == _STAND_IN_HOST:
        host = ""
    return host, path, query, fragment


def _decode_escapes(text: str) -> str:
    """Decode the percent-escapes in a part of a URL. If they are not UTF-8, as in GBK, write them in upper case."""
    if "%" not in text:
        return text
    return _ESCAPE_RUN.sub(_decode_escape_run, text)


def _decode_escape_run(escapes: re.Match[str]) -> str:
    try:
        return bytes.fromhex(escapes[0].replace("%", "")).decode()
    except UnicodeDecodeError:
        return escapes[0].upper()


def _is_hash_route(fragment: str) -> bool:
    """Return whether a URL's fragment is a route of a single-page application, as in `#/guide` or `#!/guide`."""
    return fragment.startswith(("/", "!/"))


def _normalise_path(path: str) -> str:
    """Decode a path, and remove its session id and a final `.html`, `/index.html` or slash."""
    if ";" in path:
        path = _SESSION_IN_PATH.sub("", path)
    path = _decode_escapes(path)
    stem, _, extension = path.rpartition(".")
    if extension.lower() in _HTML_EXTENSIONS:
        is_index = stem.lower().endswith(_INDEX_PAGE)
        path = stem[: -len(_INDEX_PAGE)] if is_index else stem
    return path.rstrip("/")


def _normalise_query(query: str) -> str:
    """Decode and sort the parameters of a URL's query string, and remove those that do not choose the page."""
    kept = [parameter for parameter in _parameters(query) if not _IGNORED_PARAMETER.match(parameter)]
    return "&".join(sorted(kept))


def _parameters(query: str) -> list[str]:
    """Return the decoded parameters of a URL's query string, each as `name=value`."""
    return [_decode_escapes(encoded) for encoded in query.replace("&amp;", "&").split("&") if encoded]
