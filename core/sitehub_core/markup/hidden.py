"""Text that a site stores with a page and does not show to a visitor."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from sitehub_core.markup.edits import Edit, edited
from sitehub_core.markup.events import CharOffsets, events, excess, outside_code

HIDING_SHORTCODES = (
    *("hide", "hidden", "hidecontent", "reply", "reply2view", "replyview", "login", "members", "private"),
    *("vip", "pay", "erphpdown", "wppay", "rihide", "ripay", "content_hide", "secret", "sell"),
)
"""Names under which reply-to-view and paywall plugins keep text from the public."""
_FENCE = re.compile(
    r"^(?P<indent>(?:[ \t>]|(?:[-*+]|\d{1,9}[.)])[ \t])*+)(?P<colons>:{3,}+)[ \t]*+(?P<name>[\w-]++|\S*+).*\n?",
    re.M,
)
# An open one matches too, so that the text after it is searched only once.
_COMMENT = re.compile(r"<!(?=--).*?(?:(?P<closed>-->)|\Z)", re.S)


def without_shortcodes(text: str, names: Sequence[str], whole: str = "") -> str:
    """Drop each of these shortcodes with all that it encloses, however they nest or overlap.

    `text` may be an excerpt of `whole`, cut off before a closing tag.
    """
    spans, opened = [], defaultdict[str, list[int]](list)
    for name, tag in _tags(text, names) if _may_close(text) or _may_close(whole) else ():
        if not tag["closes"]:
            opened[name].append(tag.start())
        elif starts := opened[name]:
            spans.append((starts[0], tag.end()))
            starts.pop()
    closed = {name for name, tag in _tags(whole, names) if tag["closes"]} if opened else set()
    spans += [(starts[0], len(text)) for name, starts in opened.items() if starts and name in closed]
    kept, resume = [], 0
    for start, end in sorted(spans):
        kept.append(text[resume:start])
        resume = max(resume, end)
    return "".join(kept) + text[resume:]


def _may_close(text: str) -> bool:
    return "[/" in text or "{/" in text


def _tags(text: str, names: Sequence[str]) -> Iterator[tuple[str, re.Match[str]]]:
    """Each with its bracket and name. Some Typecho themes use braces, and phpBB adds `:` and a code.

    Only the start of an opening tag is read, so nothing in its attributes can disguise it.
    """
    closing, opening = r"(?:[\s=:][^\[\]{}]*+)?[\]}]", r"(?=[\s=\]}]|&nbsp;|:\w++\])"
    pattern = (
        rf"[\[{{](?P<closes>/)?(?P<name>{'|'.join(map(re.escape, names))})(?(closes){closing}|{opening})"
    )
    for tag in re.finditer(pattern, text, re.I) if names else ():
        yield tag[0][0] + tag["name"].casefold(), tag


def without_comments(markdown: str) -> str:
    """Drop the HTML comments. One that is in code, escaped or left open is text, and stays."""
    if "<!--" not in markdown:
        return markdown
    if excess(markdown):  # Too slow to parse, so those in code go too.
        return _uncommented(markdown)
    chars, edits = CharOffsets(markdown), []
    for name, tag, _, start, end in events(markdown):
        if name == "InlineHtml" or (name == "Start" and tag == "HtmlBlock"):
            first, last = chars(start), chars(end)
            edits.append(Edit(first, last, _uncommented(markdown[first:last])))
    return edited(markdown, edits)


def _uncommented(html: str) -> str:
    return _COMMENT.sub(lambda comment: "" if comment["closed"] else comment[0], html)


def without_encrypted(markdown: str) -> str:
    """Drop each `::: encrypt` container, whose first line holds its password. An open one runs to the end."""
    if "encrypt" not in markdown or ":::" not in markdown:
        return markdown
    kept, resume, quotes, widths = [], 0, 0, list[int]()
    # A fence ends a paragraph, so no code span reaches over one.
    for fence in _FENCE.finditer(outside_code(markdown, spans=False)):
        width = len(fence["colons"])
        if not widths:
            if fence["name"] == "encrypt":
                kept.append(markdown[resume : fence.start()])
                quotes, widths = fence["indent"].count(">"), [width]
        elif fence["indent"].count(">") <= quotes:  # One in a deeper quote closes nothing outside that.
            resume = fence.end()
            if fence["name"]:
                widths.append(width)
            elif width >= widths[-1]:
                closed = widths.pop()
                if widths and closed < widths[0] <= width:  # The inner ones were left open.
                    widths.clear()
    return "".join(kept) + ("" if widths else markdown[resume:])
