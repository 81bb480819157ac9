"""The `[name]…[/name]` markup that blog engines store in a post and expand only when they show it."""

import html
import re

_CAPTION = r"/?(?:wp_)?caption"
_MEDIA = r"/?embed|gallery|playlist|/?audio|/?video"
# A search for the closing mark stops at the next opening one, or unclosed ones would take quadratic time.
_CODE = r"<pre\b(?:(?!<pre\b).)*?</pre>|<code\b(?:(?!<code\b).)*?</code>"
_OPENING = r"(?<![\[`a-z0-9_])\["  # `a[c]` is a subscript.
_GENERIC = "code|sourcecode|source|cc|crayon"
_LANGUAGES = "bash|shell|c|cpp|csharp|css|go|html|java|javascript|js|perl|php|plain|python|ruby|sql|text|xml"
_LISTING = (
    rf"(?P<wrapper><pre\b[^<>]*>\s*)?{_OPENING}(?P<name>{_GENERIC}|(?P<language>{_LANGUAGES}))"
    rf"(?P<options>\s[^\[\]]*)?\](?P<code>(?:(?!{_OPENING}(?P=name)[\s\]]).)*?)"
    r"\[/(?P=name)\](?(wrapper)\s*</pre>)"
)
_LANGUAGE_OPTION = re.compile(r"\blang(?:uage)?=\W?([\w+#-]+)")
_EDITOR_BREAK = re.compile(r"(?:<br ?/?>|</p>|<p>)\n?")


def without_layout(body: str, *, media: bool) -> str:
    """Drop WordPress's own shortcodes outside code, and keep what they enclose.

    On another engine `[video]` may be the author's own word, hence `media`.
    """
    names = f"{_CAPTION}|{_MEDIA}" if media else _CAPTION
    if not re.search(rf"\[(?:{names})", body):
        return body
    pattern = re.compile(rf"({_CODE})|(?<!\[)\[(?:{names})(?: [^\[\]]*)?\]", re.DOTALL)
    return pattern.sub(lambda found: found[1] or "", body)


def with_code_blocks(body: str) -> str:
    """Make a `<pre>` of each highlighter plugin's shortcode, before its code can be taken for tags."""
    if "[/" not in body:
        return body
    pattern = re.compile(f"{_LISTING}|{_CODE}", re.DOTALL | re.IGNORECASE)
    return pattern.sub(lambda found: _code_block(found) if found["name"] else found[0], body)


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
