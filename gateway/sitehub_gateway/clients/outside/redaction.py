"""Quoting an outside server's text in error messages, with the secrets that the gateway gave that server masked."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from urllib.parse import quote, unquote

from sitehub_core.search.card import shorten
from sitehub_core.text.terminal import escape_controls
from sitehub_gateway.clients.outside.json_values import without_surrogates
from sitehub_gateway.config.outside import OutsideSettings

_MAX_QUOTE_CHARS = 500
_MAX_NAME_CHARS = 60
_MAX_NAMES = 40
_SCANNED_PER_QUOTED_CHAR = 40
"""Before stack frames are removed, a text is cut to this many times the quote's length, which bounds the work."""
_MIN_SECRET_CHARS = 4
"""A shorter value, such as the 1 in DEBUG=1, is not treated as a secret. Masking it would only garble the text."""

_SECRET_NAME = re.compile(r"key|token|secret|passw|auth", re.I)
_SECRET_IN_URL = re.compile(
    r"""
      ://[^/:@]*:(.+)@          # A password: https://user:SECRET@host
    | [?&][^=&]+=([^&\#]+)      # A query's value: ?key=SECRET
    | /([\w-]{20,})(?=[/?]|$)   # A long segment of the path: /SECRET/mcp
    """,
    re.VERBOSE,
)
_PYTHON_TRACEBACK = re.compile(r"Traceback \(most recent call last\):\n(?:[ \t].*\n)*")
_STACK_FRAME_LINE = re.compile(r"^[ \t]+at .*", re.M)  # As Node.js and Java print them.


class Redactor:
    """Quotes an outside server briefly, on one line, and without the secrets in that server's settings."""

    def __init__(self, settings: OutsideSettings) -> None:
        spellings: set[str] = set()
        for secret in _possible_secrets(settings):
            spellings.update((secret, quote(secret, safe=""), unquote(secret)))
        secrets = [spelling for spelling in spellings if len(spelling) >= _MIN_SECRET_CHARS]
        self._secrets = sorted(secrets, key=len, reverse=True)

    def quote(self, text: str, max_chars: int = _MAX_QUOTE_CHARS) -> str:
        """Return `text` as one short line, without secrets, stack frames or control characters."""
        for secret in self._secrets:  # Before cutting, which could leave half of a secret.
            text = text.replace(secret, "***")
        text = text[: _SCANNED_PER_QUOTED_CHAR * max_chars]
        text = _PYTHON_TRACEBACK.sub("", text)
        text = _STACK_FRAME_LINE.sub("", text)
        line = " ".join(without_surrogates(text).split())
        return shorten(escape_controls(line), max_chars)

    def list_names(self, names: Iterable[str]) -> str:
        """Return the names of tools, arguments or fields as a short list for a message: `a, b, c`, or `none`."""
        distinct = list(dict.fromkeys(names))
        shown = [self.quote(name, _MAX_NAME_CHARS) for name in distinct[:_MAX_NAMES]]
        if len(distinct) > _MAX_NAMES:
            shown.append("…")
        return ", ".join(shown) or "none"


def _possible_secrets(settings: OutsideSettings) -> Iterator[str]:
    """Yield every value in an outside server's settings that may be a secret."""
    for header in (settings.token, *settings.headers.values()):
        value = header.get_secret_value()
        yield value
        yield value.rpartition(" ")[2]  # Without its "Bearer".

    variables = [variable.get_secret_value() for variable in settings.env.values()]
    yield from variables

    for name, value in _named_arguments(settings):
        if _SECRET_NAME.search(name):
            yield value

    texts = [*variables, *settings.command]
    if settings.url:
        texts.append(settings.url.get_secret_value())
    for text in texts:
        if "://" in text:
            for groups in _SECRET_IN_URL.findall(text):
                yield from groups


def _named_arguments(settings: OutsideSettings) -> Iterator[tuple[str, str]]:
    """Yield (name, value) for each argument that the settings give an outside server.

    These are the `--name value` and `name=value` arguments of its command, and its tools' fixed `arguments`.
    """
    words = settings.command[1:]
    yield from pairwise(words)
    for word in words:
        name, _, value = word.partition("=")
        yield name, value
    for tool in (settings.search, settings.get):
        if tool:
            for name, value in tool.arguments.items():
                yield name, str(value)
