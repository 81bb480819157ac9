"""Code as syntax highlighters leave it in HTML, read as plain lines again."""

import re
from collections.abc import Iterator, Sequence

from selectolax.lexbor import LexborNode

from sitehub_core.content.inline import BLOCK_STYLE, superscript

_LANGUAGE = re.compile(r"(?:language-|\blang[-:]|brush: ?|^hljs (?=[\w+#-]+$)|^(?=mermaid$))([\w+#-]+)")
_WRAPPER_LANGUAGE = re.compile(
    r"(?:language-|^(?:highlight|syntaxhighlighter) (?=[\w+#-]+$)|^highlight-(?=\w+ notranslate))([\w+#-]+)"
)
_NAME = re.compile(r"[\w+#-]+")
_WRAPPERS = 3
_MAX_DEPTH = 30
_NUMBERS = re.compile(r"[\d\s]*")
_GUTTER = re.compile(r"gutter|line-?nos?\b|line[-_]?num|-num(?:s|bers|bering)?\b|(?<!\S)lnt?(?!\S)", re.I)
_CONTROL = re.compile(
    r"(?<!\S)(?:lang|copy|toolbar|highlight-(?:tools|lines)|code-?lang\w*|line-numbers(?:-wrapper|-rows)?"
    r"|(?:[\w-]+-)?copy-?(?:btn|button|code)[\w-]*|(?:code|btn)-copy|hljs-button|buttonGroup_\w+)(?!\S)",
    re.I,
)
_LINE_CLASS = re.compile(r"(?<!\S)(?:line|(?:token|code|ec)[-_]line|giallo-l)(?!\S)")
_LINE_TAGS = ("div", "li", "p", "tr", "pre")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")


def classes_of(element: LexborNode) -> str:
    return element.attrs.get("class") or ""


def language_of(element: LexborNode) -> str:
    """Named on the element, on its `<code>`, or on a wrapper."""
    places = [(each, _LANGUAGE) for each in (element, element.css_first("code")) if each]
    places += [(each, _WRAPPER_LANGUAGE) for each in _wrappers(element)]
    for place, pattern in places:
        if found := pattern.search(classes_of(place)):
            return found[1]
        named = place.attrs.get("data-lang") or place.attrs.get("data-language") or ""
        if _NAME.fullmatch(named):
            return named
    return ""


def drop_code_controls(body: LexborNode) -> None:
    """Copy buttons, language labels and columns of line numbers that stand beside a block of code."""
    wrappers = {wrapper.mem_id: wrapper for pre in body.css("pre") for wrapper in _wrappers(pre)}
    for wrapper in wrappers.values():
        for child in list(wrapper.iter()):
            if child.is_element_node and _CONTROL.search(classes_of(child)) and not child.css_first("pre"):
                child.decompose(recursive=False)


def listing(table: LexborNode, rows: Sequence[Sequence[LexborNode]]) -> tuple[str, str] | None:
    """The code and its language, if each row of the table is line numbers, then code, or its one cell is code."""
    if [len(row) for row in rows] == [1] and (only := rows[0][0].css_first("pre")):
        is_alone = only.text().strip() == rows[0][0].text().strip()
        return (code_in(only), language_of(only) or language_of(table)) if is_alone else None
    if not rows or any(len(row) != 2 for row in rows):
        return None
    gutter, code = rows[0]
    pre = code.css_first("pre")
    is_listing = _is_gutter(gutter) or gutter.css_first("pre") or (len(rows) == 1 and pre)
    if not is_listing or not all(_NUMBERS.fullmatch(row[0].text()) for row in rows):
        return None
    lines = (_lines(row[1], 0).removesuffix("\n") for row in rows)
    return _trimmed("\n".join(lines)), (language_of(pre) if pre else "") or language_of(table)


def code_in(pre: LexborNode) -> str:
    return _trimmed(_lines(pre, 0))


def _trimmed(code: str) -> str:
    return _LEADING_BLANK_LINES.sub("", code.replace("\xa0", " ").replace("\r", "")).rstrip()


def _wrappers(element: LexborNode) -> Iterator[LexborNode]:
    wrapper = element.parent
    for _ in range(_WRAPPERS):
        while wrapper is not None and wrapper.tag in ("td", "tr", "tbody"):
            wrapper = wrapper.parent
        if wrapper is None or not wrapper.is_element_node:
            return
        yield wrapper
        wrapper = wrapper.parent


def _lines(element: LexborNode, depth: int) -> str:
    """A line may end with a newline, a `<br>`, the end of its own element, or several of those at once."""
    if depth > _MAX_DEPTH:
        return element.text()
    children = list(element.iter(include_text=True))
    has_code_lines = element.tag == "pre" and _is_code_for_each_line(children)
    parts: list[str] = []
    line_ended = False  # By its element, so a newline that follows adds nothing.
    for child in children:
        if child.is_text_node or child.tag == "br":
            text = "\n" if child.tag == "br" else child.text_content or ""
            if line_ended:
                text = text.removeprefix("\n") if text.strip(" \t\n") else "\n" * (text.count("\n") - 1)
            line_ended = False
        elif not child.is_element_node or _is_not_code(child):
            continue
        elif has_code_lines or _is_line(child):
            line = _lines(child, depth + 1)
            text = (line.removesuffix("\n") if line.strip("\n") else "") + "\n"
            if parts and not parts[-1].endswith("\n"):
                is_indent = len(parts) == 1 and not parts[0].strip()
                parts[-1] = "" if is_indent else parts[-1] + "\n"
            line_ended = True
        else:
            text = _lines(child, depth + 1)
            text = superscript(text) if child.tag == "sup" else text
            line_ended = line_ended and not text
        if text:
            parts.append(text)
    return "".join(parts)


def _is_code_for_each_line(children: Sequence[LexborNode]) -> bool:
    shown = [child.tag for child in children if not child.is_text_node or child.text().strip()]
    return len(shown) > 1 and set(shown) <= {"code", "br"}


def _is_line(element: LexborNode) -> bool:
    if element.tag in _LINE_TAGS:
        return True
    classes = classes_of(element)
    if _LINE_CLASS.search(classes):
        return not classes.startswith("token ")  # Prism's name for the rest of a line in a diff.
    return bool(BLOCK_STYLE.search(element.attrs.get("style") or ""))


def _is_not_code(element: LexborNode) -> bool:
    if element.tag == "button":
        return True
    if element.tag == "code":
        return False
    is_unselectable = "user-select" in (element.attrs.get("style") or "")
    if _is_gutter(element) or is_unselectable:
        return bool(_NUMBERS.fullmatch(element.text())) and not _is_numbered_line(element)
    return element.tag == "td" and element.next is not None and bool(_NUMBERS.fullmatch(element.text()))


def _is_numbered_line(element: LexborNode) -> bool:
    """The line itself may carry its number, and be blank or a number."""
    classes = classes_of(element)
    return bool(_LINE_CLASS.search(classes)) or "hljs-ln-code" in classes


def _is_gutter(element: LexborNode) -> bool:
    classes = classes_of(element)
    is_token = classes.startswith(("hljs-number", "token ")) or "hljs-number" in classes
    return "data-line-number" in element.attrs or (not is_token and bool(_GUTTER.search(classes)))
