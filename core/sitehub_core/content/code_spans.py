"""Find the code that a stored body marks with `<pre>`, `<code>` or a syntax highlighter's shortcode."""

import html
import re
from typing import NamedTuple

_GENERIC_NAMES = ("code", "sourcecode", "source", "cc", "crayon")
_LANGUAGE_NAMES = (
    *("bash", "shell", "c", "cpp", "csharp", "css", "go", "html", "java", "javascript", "js", "perl", "php"),
    *("plain", "python", "ruby", "sql", "text", "xml"),
)
CODE_SHORTCODES = frozenset(_GENERIC_NAMES + _LANGUAGE_NAMES)
"""The names of the shortcodes that syntax highlighters put around code, as in `[code]…[/code]` or `[php]…[/php]`."""

# Each search for a closing tag stops at the next opening tag. Otherwise unclosed tags would take quadratic time.
_CODE_ELEMENT = r"<pre\b(?:(?!<pre\b).)*?</pre>|<code\b(?:(?!<code\b).)*?</code>"
_OPENING_BRACKET = r"(?<![\[`a-z0-9_])\["  # Not the bracket of `a[c]`, which is a subscript.
_CODE_SHORTCODE = (
    r"(?P<wrapper><pre\b[^<>]*>\s*)?"
    rf"{_OPENING_BRACKET}(?P<name>{'|'.join(_GENERIC_NAMES)}|(?P<language>{'|'.join(_LANGUAGE_NAMES)}))"
    r"(?P<options>[\s=][^\[\]]*)?\]"
    rf"(?P<code>(?:(?!{_OPENING_BRACKET}(?P=name)[\s=\]]).)*?)"
    r"\[/(?P=name)\]"
    r"(?(wrapper)\s*</pre>)"
)
_CODE = re.compile(f"{_CODE_SHORTCODE}|{_CODE_ELEMENT}", re.DOTALL | re.IGNORECASE)
# The `php` of `[code=php]` or `[code lang="php"]`.
_LANGUAGE_OPTION = re.compile(r"(?:^|\blang(?:uage)?)=\W?(?P<language>[\w+#-]+)")
# The tags that a visual editor stores for a line break.
_EDITOR_BREAK = re.compile(r"(?:<br ?/?>|</p>|<p>)\n?")


class CodeSpan(NamedTuple):
    """A range of characters in a body that is code."""

    start: int
    end: int
    is_certain: bool = True
    """False if the range may be prose after all. Examples are an indented paragraph and the inside of `[text]`."""


def html_code_spans(body: str) -> list[CodeSpan]:
    """Find each `<pre>` and `<code>` element, and the text inside each syntax highlighter's shortcode."""
    spans = []
    for match in _CODE.finditer(body):
        if match["name"]:
            spans.append(CodeSpan(*match.span("code"), is_certain=not match["language"]))
        else:
            spans.append(CodeSpan(*match.span()))
    return spans


def code_shortcodes_to_pre(body: str) -> str:
    """Rewrite each syntax highlighter's shortcode as a `<pre>`, so that its code is not parsed as HTML."""
    if "[/" not in body:
        return body
    return _CODE.sub(_shortcode_to_pre, body)


def _shortcode_to_pre(match: re.Match[str]) -> str:
    is_shortcode = bool(match["name"])
    if not is_shortcode:
        return match[0]

    language = match["language"] or ""
    option = _LANGUAGE_OPTION.search(match["options"] or "")
    if option:
        language = option["language"]

    code = match["code"]
    if _EDITOR_BREAK.match(code):
        code = _EDITOR_BREAK.sub("\n", code)
    # Some editors store the code escaped, and others as it was typed. Only the latter leave a `<` in it.
    if "<" in code:
        code = html.escape(code)
    return f'<pre class="language-{language.lower()}">{code}</pre>'
