"""Code in a stored body that Markdown does not mark: `<pre>`, `<code>` and highlighter plugins' shortcodes."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

_GENERIC = ("code", "sourcecode", "source", "cc", "crayon")
_LANGUAGES = (
    *("bash", "shell", "c", "cpp", "csharp", "css", "go", "html", "java", "javascript", "js", "perl", "php"),
    *("plain", "python", "ruby", "sql", "text", "xml"),
)
LISTING_SHORTCODES = frozenset(_GENERIC + _LANGUAGES)

# A search for the closing mark stops at the next opening one, or unclosed ones would take quadratic time.
_ELEMENT = r"<pre\b(?:(?!<pre\b).)*?</pre>|<code\b(?:(?!<code\b).)*?</code>"
_OPENING = r"(?<![\[`a-z0-9_])\["  # `a[c]` is a subscript.
_LISTING = (
    rf"(?P<wrapper><pre\b[^<>]*>\s*)?{_OPENING}(?P<name>{'|'.join(_GENERIC)}|(?P<language>{'|'.join(_LANGUAGES)}))"
    rf"(?P<options>[\s=][^\[\]]*)?\](?P<code>(?:(?!{_OPENING}(?P=name)[\s=\]]).)*?)"
    r"\[/(?P=name)\](?(wrapper)\s*</pre>)"
)
_CODE = re.compile(f"{_LISTING}|{_ELEMENT}", re.DOTALL | re.IGNORECASE)
_LANGUAGE_OPTION = re.compile(r"(?:^|\blang(?:uage)?)=\W?([\w+#-]+)")
_EDITOR_BREAK = re.compile(r"(?:<br ?/?>|</p>|<p>)\n?")


class CodeSpan(NamedTuple):
    """A stretch of a body that is code."""

    start: int
    end: int
    is_certain: bool = True
    """False for what may as well be prose: an indented paragraph, or the inside of `[text]` or `[html]`."""


def listing_spans(body: str) -> Iterator[CodeSpan]:
    """Find each `<pre>` and `<code>` element, and the inside of each highlighter's shortcode."""
    for found in _CODE.finditer(body):
        if found["name"]:
            yield CodeSpan(*found.span("code"), is_certain=not found["language"])
        else:
            yield CodeSpan(*found.span())


def with_code_blocks(body: str) -> str:
    """Make a `<pre>` of each highlighter plugin's shortcode, before its code can be taken for tags."""
    if "[/" not in body:
        return body
    return _CODE.sub(lambda found: _code_block(found) if found["name"] else found[0], body)


def _code_block(listing: re.Match[str]) -> str:
    option = _LANGUAGE_OPTION.search(listing["options"] or "")
    language = option[1] if option else listing["language"] or ""
    code = listing["code"]
    if _EDITOR_BREAK.match(code):
        code = _EDITOR_BREAK.sub("\n", code)
    # One editor stores the code escaped, and another as it was typed.
    if "<" in code:
        code = html.escape(code)
    return f'<pre class="language-{language.lower()}">{code}</pre>'
