"""Recover plain code, and the name of its language, from the HTML that syntax highlighters produce."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_core.content.html_elements import BLOCK_STYLE, superscript

# The classes that name a language on a `<pre>` or `<code>`: `language-go`, `lang:go`, `brush: go`, `hljs go`.
_LANGUAGE_CLASS = re.compile(
    r"(?:language-|\blang[-:]|brush: ?|^hljs (?=[\w+#-]+$)|^(?=mermaid$))(?P<language>[\w+#-]+)"
)
# The same on an element around the code: `language-go`, `highlight go`, `highlight-go notranslate`.
_WRAPPER_LANGUAGE_CLASS = re.compile(
    r"(?:language-|^(?:highlight|syntaxhighlighter) (?=[\w+#-]+$)|^highlight-(?=\w+ notranslate))"
    r"(?P<language>[\w+#-]+)"
)
_LANGUAGE_NAME = re.compile(r"[\w+#-]+")
# The classes of a gutter, which is a column of line numbers: `gutter`, `linenos`, `crayon-nums`, `lnt`.
_GUTTER_CLASS = re.compile(
    r"gutter|line-?nos?\b|line[-_]?num|-num(?:s|bers|bering)?\b|(?<!\S)lnt?(?!\S)", re.I
)
# The classes of copy buttons, language labels, toolbars and line numbers.
_CONTROL_CLASS = re.compile(
    r"(?<!\S)(?:lang|copy|toolbar|highlight-(?:tools|lines)|code-?lang\w*|line-numbers(?:-wrapper|-rows)?"
    r"|(?:[\w-]+-)?copy-?(?:btn|button|code)[\w-]*|(?:code|btn)-copy|hljs-button|buttonGroup_\w+)(?!\S)",
    re.I,
)
_LINE_CLASS = re.compile(r"(?<!\S)(?:line|(?:token|code|ec)[-_]line|giallo-l)(?!\S)")
_LINE_TAGS = ("div", "li", "p", "tr", "pre")
_ONLY_DIGITS = re.compile(r"[\d\s]*")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")
_MAX_WRAPPERS = 3
_MAX_DEPTH = 30


class TableCode(NamedTuple):
    """The code that a syntax highlighter laid out as a table, and the name of its language, which may be empty."""

    text: str
    language: str


def classes_of(element: LexborNode) -> str:
    """Return an element's `class` attribute, or an empty string."""
    return element.attrs.get("class") or ""


def language_of(element: LexborNode) -> str:
    """Return the language of a code block, as named on its element, its `<code>` or an element around it."""
    candidates = [(element, _LANGUAGE_CLASS)]
    code = element.css_first("code")
    if code:
        candidates.append((code, _LANGUAGE_CLASS))
    for wrapper in _wrappers(element):
        candidates.append((wrapper, _WRAPPER_LANGUAGE_CLASS))

    for candidate, pattern in candidates:
        match = pattern.search(classes_of(candidate))
        if match:
            return match["language"]
        name = candidate.attrs.get("data-lang") or candidate.attrs.get("data-language") or ""
        if _LANGUAGE_NAME.fullmatch(name):
            return name
    return ""


def remove_code_controls(body: LexborNode) -> None:
    """Remove the copy buttons, language labels and columns of line numbers that stand beside code blocks."""
    wrappers = {}
    for pre in body.css("pre"):
        for wrapper in _wrappers(pre):
            wrappers[wrapper.mem_id] = wrapper
    for wrapper in wrappers.values():
        for child in list(wrapper.iter()):
            is_control = child.is_element_node and _CONTROL_CLASS.search(classes_of(child))
            if is_control and not child.css_first("pre"):
                child.decompose(recursive=False)


def code_in_table(table: LexborNode, rows: Sequence[Sequence[LexborNode]]) -> TableCode | None:
    """Return the code in a table that a syntax highlighter made, or None for any other table.

    Such a table has either a single cell with a `<pre>` in it, or a column of line numbers and a column of code.
    """
    if len(rows) == 1 and len(rows[0]) == 1:
        return _code_in_single_cell(table, rows[0][0])
    if not rows or any(len(row) != 2 for row in rows):
        return None

    first_numbers, first_code = rows[0]
    pre = first_code.css_first("pre")
    is_one_row_with_pre = len(rows) == 1 and pre is not None
    looks_like_code = _is_gutter(first_numbers) or first_numbers.css_first("pre") or is_one_row_with_pre
    if not looks_like_code:
        return None
    if not all(_ONLY_DIGITS.fullmatch(numbers.text()) for numbers, _code in rows):
        return None

    lines = [_code_text(code).removesuffix("\n") for _numbers, code in rows]
    language = language_of(pre) if pre else ""
    return TableCode(_trim("\n".join(lines)), language or language_of(table))


def code_in(element: LexborNode) -> str:
    """Return the plain code inside a `<pre>` or `<code>` element, without line numbers or buttons."""
    return _trim(_code_text(element))


def _code_in_single_cell(table: LexborNode, cell: LexborNode) -> TableCode | None:
    pre = cell.css_first("pre")
    if not pre:
        return None
    has_other_text = pre.text().strip() != cell.text().strip()
    if has_other_text:
        return None
    return TableCode(code_in(pre), language_of(pre) or language_of(table))


def _trim(code: str) -> str:
    """Strip the blank lines around code, remove carriage returns, and turn no-break spaces into ordinary spaces."""
    code = code.replace("\xa0", " ").replace("\r", "")
    return _LEADING_BLANK_LINES.sub("", code).rstrip()


def _wrappers(element: LexborNode) -> Iterator[LexborNode]:
    """Yield the nearest few ancestors of an element, passing over the cells and rows of a table."""
    wrapper = element.parent
    for _ in range(_MAX_WRAPPERS):
        while wrapper is not None and wrapper.tag in ("td", "tr", "tbody"):
            wrapper = wrapper.parent
        if wrapper is None or not wrapper.is_element_node:
            return
        yield wrapper
        wrapper = wrapper.parent


def _code_text(element: LexborNode, depth: int = 0) -> str:
    """Return the text of highlighted code, with one newline at the end of each line.

    In the HTML a line may end with a newline, a `<br>`, the end of its own element, or several of these at once.
    """
    if depth > _MAX_DEPTH:
        return element.text()
    children = list(element.iter(include_text=True))
    each_child_is_line = element.tag == "pre" and _has_code_element_per_line(children)
    parts: list[str] = []
    follows_line_element = False
    for child in children:
        if child.is_text_node or child.tag == "br":
            text = "\n" if child.tag == "br" else child.text_content or ""
            if follows_line_element:
                text = _drop_first_newline(text)
            follows_line_element = False
        elif not child.is_element_node or _is_line_number_or_button(child):
            continue
        elif each_child_is_line or _is_line(child):
            _end_current_line(parts)
            line = _code_text(child, depth + 1)
            is_blank = not line.strip("\n")
            text = "\n" if is_blank else line.removesuffix("\n") + "\n"
            follows_line_element = True
        else:
            text = _code_text(child, depth + 1)
            if child.tag == "sup":
                text = superscript(text)
            if text:
                follows_line_element = False
        if text:
            parts.append(text)
    return "".join(parts)


def _drop_first_newline(text: str) -> str:
    """Drop the first newline from text that follows a line element, such as `<div class="line">`.

    The element has already ended its line, so the newline would add a blank one.
    """
    if text.strip(" \t\n"):
        return text.removeprefix("\n")
    return "\n" * (text.count("\n") - 1)


def _end_current_line(parts: list[str]) -> None:
    """Make the code collected in `parts` end with a newline.

    If `parts` has only the white space that indents the HTML source, that is discarded instead.
    """
    if not parts or parts[-1].endswith("\n"):
        return
    is_only_indent = len(parts) == 1 and not parts[0].strip()
    if is_only_indent:
        parts[0] = ""
    else:
        parts[-1] += "\n"


def _has_code_element_per_line(children: Sequence[LexborNode]) -> bool:
    """Return whether the children of a `<pre>` are several `<code>` elements, which some editors use as lines."""
    tags = [child.tag for child in children if not child.is_text_node or child.text().strip()]
    return len(tags) > 1 and set(tags) <= {"code", "br"}


def _is_line(element: LexborNode) -> bool:
    """Return whether an element inside highlighted code holds a line of its own."""
    if element.tag in _LINE_TAGS:
        return True
    classes = classes_of(element)
    if _LINE_CLASS.search(classes):
        return not classes.startswith("token ")  # Prism's `token line` is only the rest of a line in a diff.
    return bool(BLOCK_STYLE.search(element.attrs.get("style") or ""))


def _is_line_number_or_button(element: LexborNode) -> bool:
    if element.tag == "button":
        return True
    if element.tag == "code":
        return False
    is_unselectable = "user-select" in (element.attrs.get("style") or "")
    if _is_gutter(element) or is_unselectable:
        return bool(_ONLY_DIGITS.fullmatch(element.text())) and not _has_line_class(element)
    is_cell_before_code = element.tag == "td" and element.next is not None
    return is_cell_before_code and bool(_ONLY_DIGITS.fullmatch(element.text()))


def _has_line_class(element: LexborNode) -> bool:
    """Return whether an element's class says that it is a line of code.

    This tells a line of code from a line number. The two look alike if the line has a `data-line-number` attribute and
    its code is blank or only digits.
    """
    classes = classes_of(element)
    return bool(_LINE_CLASS.search(classes)) or "hljs-ln-code" in classes


def _is_gutter(element: LexborNode) -> bool:
    """Return whether an element's attributes mark it as holding line numbers."""
    if "data-line-number" in element.attrs:
        return True
    classes = classes_of(element)
    is_code_token = classes.startswith("token ") or "hljs-number" in classes
    return not is_code_token and bool(_GUTTER_CLASS.search(classes))
