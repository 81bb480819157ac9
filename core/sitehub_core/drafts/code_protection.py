"""Writing a draft's code for the renderers that would run it, or would take part of it for prose.

Hexo and Jekyll need nothing here: the front matter tells them to leave the page alone.
"""

import html
import re
from collections.abc import Sequence

from sitehub_core.content.edits import apply_edits
from sitehub_core.content.markdown_events import blanking_edit
from sitehub_core.drafts.code import Code

_ZERO_WIDTH_SPACE = "\u200b"
# `<!-- @include: file -->` of VitePress and VuePress, and MkDocs's `--8<-- "file"`.
_INCLUDE_START = re.compile(r"@(?=include)|-8(?=<-)")
_HUGO_SHORTCODE = re.compile(
    r"\{\{(?P<opening>(?P<angle><)|%)(?:(?P<inside>(?:(?!\{\{[<%]).)*?)(?P<closing>(?(angle)>|%))\}\})?", re.S
)

# A line after which Typecho and CommonMark may disagree on where code is: `!!!`, `$$`, or a list item with no text.
_CONFUSES_TYPECHO = re.compile(r"(?:!!!|\$\$|(?<!\S)(?:[-+*]|\d+[.)]))[^\S\n]*$", re.M)
# Within a list or right after one, Typecho starts a new item at such a line, even in code.
_LIKE_A_LIST_ITEM = re.compile(r"^[^\S\n]*(?:\d+\.?|[-+*])\s", re.M)
# A span of code that Typecho's patterns are sure to read whole.
_SIMPLE_SPAN = re.compile(r"(?<![\\`])`[^`|\n]+`")
_MEANINGFUL_IN_MARKDOWN = re.compile(r"[\\`*_\[\]{}|~$:\n]")


def protect_code(markdown: str, codes: Sequence[Code], renderer: str) -> list[str]:
    """Return each block and span of a text's code in the form that makes a renderer show it as it is written."""
    if renderer == "typecho":
        return _protect_from_typecho(markdown, codes)
    return [_protect(markdown, code, renderer) for code in codes]


def _protect(markdown: str, code: Code, renderer: str) -> str:
    written = markdown[code.start : code.end]
    match renderer:
        case "hugo":
            return _HUGO_SHORTCODE.sub(_comment_out_shortcode, written)
        case "vuepress" | "vitepress":
            written = _break_includes(written)
            if not code.is_block and "{{" in written:
                return f"<span v-pre>{written}</span>"
        case "mkdocs":
            # Without an extension, MkDocs knows a fence only at the start of a line.
            is_nested = code.is_block and code.start > 0 and markdown[code.start - 1] != "\n"
            if is_nested and "<" in code.text:
                return _as_pre_element(code, written)
            return _break_includes(written)
    return written


def _break_includes(code: str) -> str:
    """Put an invisible character into each directive that would insert a file. They act in code, and have no escape."""
    return _INCLUDE_START.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", code)


def _comment_out_shortcode(shortcode: re.Match[str]) -> str:
    """Return a shortcode in Hugo's notation for one that is shown and not run. Hugo runs them even in code."""
    opening = shortcode["opening"]
    if not shortcode["closing"]:  # Hugo has no notation for half a shortcode, and would stop the build.
        return "{{" + _ZERO_WIDTH_SPACE + opening
    return "{{" + f"{opening}/*{shortcode['inside']}*/{shortcode['closing']}" + "}}"


def _protect_from_typecho(markdown: str, codes: Sequence[Code]) -> list[str]:
    """Return each piece of code as it is written if Typecho is sure to take it for code, and otherwise as HTML.

    Typecho sanitises nothing, so a tag in code that it misreads would be live.
    """
    prose = apply_edits(markdown, [blanking_edit(markdown, code.start, code.end) for code in codes])
    is_confusing = bool(_CONFUSES_TYPECHO.search(prose))
    # A block that is split leaves a fence unpaired, which would turn a later block inside out.
    has_any_tag = any("<" in code.text for code in codes)
    protected = []
    for code in codes:
        written = markdown[code.start : code.end]
        has_tag = "<" in code.text
        if not code.is_block:
            if not _is_simple_span(markdown, code) or (has_tag and is_confusing):
                written = _as_code_element(code.text)
        elif (has_tag and is_confusing) or (has_any_tag and _may_be_split(markdown, code)):
            written = _as_pre_element(code, written)
        protected.append(written)
    return protected


def _may_be_split(markdown: str, block: Code) -> bool:
    """Return whether Typecho may take a block for part of a list, and a line of its code for a new item."""
    stands_alone = block.start == 0 or markdown.endswith("\n\n", 0, block.start)
    return not stands_alone and bool(_LIKE_A_LIST_ITEM.search(block.text))


def _is_simple_span(markdown: str, span: Code) -> bool:
    simple = _SIMPLE_SPAN.match(markdown, span.start, span.end)
    return simple is not None and simple.end() == span.end


def _as_pre_element(block: Code, written: str) -> str:
    """Return a block of code as HTML on one line, which no renderer can split."""
    element = _as_code_element(block.text.removesuffix("\n"))
    line_end = "\n" if written.endswith("\n") else ""
    return f"<pre>{element}</pre>{line_end}"


def _as_code_element(text: str) -> str:
    """Return code as an HTML element on one line, in which no character has a meaning to Markdown."""
    escaped = _MEANINGFUL_IN_MARKDOWN.sub(lambda char: f"&#{ord(char[0])};", html.escape(text, quote=False))
    return f"<code>{escaped}</code>"
