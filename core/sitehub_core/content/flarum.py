"""Convert the posts of a Flarum forum to Markdown.

Flarum stores a post as XML. The XML keeps the Markdown and BBCode that the author typed, and marks how Flarum parsed
it: `<STRONG><s>**</s>bold<e>**</e></STRONG>`. `<s>` and `<e>` hold the markup at the start and the end of an element,
and `<i>` holds text that Flarum ignores.

This module keeps Markdown as it was typed, rewrites BBCode as Markdown, and escapes whatever Flarum shows as plain
text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import unescape

from sitehub_core.content.links import absolute_link
from sitehub_core.content.markdown_events import fence_for

_XML_TAG = re.compile(r"<(?P<closes>/)?(?P<name>[A-Za-z][\w:.-]*+)(?P<attributes>[^<>]*+)>")
_ATTRIBUTE = re.compile(r'\s(?P<name>[\w:-]++)="(?P<value>[^"]*+)"')
_BBCODE_NAME = re.compile(r"\[(?P<name>[\w*-]++)")
_NEEDS_ESCAPING = re.compile(
    r"`|~(?=~~)"  # Code.
    r"|<(?=[A-Za-z/!?])(?!(?<=\w<)[A-Z]\w*+>)"  # A tag. The `<String>` of `List<String>` is read as text anyway.
    r"|&(?=#?\w++;)"  # An entity.
    r"|(?<=\])\(|\A\("  # The address of a link.
    r"|\\(?=[`<&(])"  # A backslash that would escape one of the above.
)
_SAFE_ADDRESS = re.compile(r"https?://|mailto:|ftp://|[^:]*+\Z", re.I)
_NOT_IN_LANGUAGE_NAME = re.compile(r"[^A-Za-z0-9+#-]")

# The names of the XML elements that Flarum makes of Markdown's own syntax.
_MARKDOWN_ELEMENT = re.compile(
    r"C|CODE|DEL|EM|EMAIL|ESC|H[1-6]|HR|IMG|I?SPOILER|LI|LIST|QUOTE|STRONG|SU[BP]|URL|TASK"
    r"|T(?:ABLE|HEAD|BODY|[RHD])|\w*(?:MATH|TEX)\w*"
)
# Code, backslash escapes and formulas, whose text is copied without escaping.
_VERBATIM_ELEMENT = re.compile(r"C|CODE|ESC|\w*(?:MATH|TEX)\w*")
_MENTION_NAME_ATTRIBUTES = {
    "USERMENTION": "displayname",
    "POSTMENTION": "displayname",
    "GROUPMENTION": "groupname",
}
_EMPHASIS_DELIMITERS = {
    "B": "**",
    "I": "*",
    "S": "~~",
    "DEL": "~~",
    "U": "",
    "COLOR": "",
    "SIZE": "",
    "CENTER": "",
}
_MAX_MARGIN_CHARS = 20


@dataclass(slots=True)
class _Element:
    """An element of a Flarum post's XML."""

    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["str | _Element"] = field(default_factory=list)

    def start_markup(self) -> str:
        """Return what the author typed to open the element, such as `**` or `[b]`."""
        return self._markup_at(0, "s")

    def end_markup(self) -> str:
        """Return what the author typed to close the element, such as `**` or `[/b]`."""
        return self._markup_at(-1, "e")

    def content(self) -> list["str | _Element"]:
        """Return the children other than the start and end markup."""
        return [child for child in self.children if isinstance(child, str) or child.name not in ("s", "e")]

    def text(self) -> str:
        """Return all the text inside the element, the author's markup included."""
        parts = []
        stack: list[str | _Element] = [self]
        while stack:
            node = stack.pop()
            if isinstance(node, str):
                parts.append(node)
            else:
                stack.extend(reversed(node.children))
        return "".join(parts)

    def _markup_at(self, index: int, name: str) -> str:
        if not self.children:
            return ""
        child = self.children[index]
        if isinstance(child, _Element) and child.name == name:
            return child.text()
        return ""


@dataclass(frozen=True, slots=True)
class _Markdown:
    """A piece of finished Markdown, which is written without escaping."""

    text: str
    margin: str | None = None
    """If set, the prefix of every new line from this piece on, such as `> ` inside a quote."""


@dataclass(frozen=True, slots=True)
class _Emphasis:
    """The start or the end of bold, italic or struck text."""

    delimiter: str
    closes: bool = False


_Step = str | _Element | _Markdown | _Emphasis
"""One unit of work for the Markdown writer.

A `str` is plain text, which has to be escaped. An `_Element` is not written itself, but is expanded into more steps.
"""


def flarum_source(xml: str) -> str:
    """Convert a Flarum post's XML to Markdown.

    An element from a Flarum extension is written as a shortcode, `[name]…[/name]`. The site's rules for shortcodes then
    decide whether its text is shown.
    """
    writer = _MarkdownWriter()
    # A stack in place of recursion, since a post may nest to any depth.
    stack: list[_Step] = [_parse_xml(xml)]
    while stack:
        step = stack.pop()
        if isinstance(step, _Element):
            steps = list(_element_steps(step, writer.margin))
            stack.extend(reversed(steps))
        elif isinstance(step, _Emphasis):
            writer.write_emphasis(step)
        elif isinstance(step, _Markdown):
            writer.write_markdown(step)
        else:
            writer.write_text(step)
    return "".join(writer.parts).strip("\n").rstrip()


class _MarkdownWriter:
    """Collects Markdown in `parts`. Each new line starts with `margin`, the prefix that quotes and lists need."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.margin = ""
        # For each delimiter, the indexes in `parts` at which that emphasis is open.
        self._emphasis_starts: dict[str, list[int]] = defaultdict(list)

    def write_markdown(self, markdown: _Markdown) -> None:
        """Append finished Markdown. If it carries a new margin (line prefix), switch to that margin first."""
        if markdown.margin is not None:
            self.margin = markdown.margin
        self._append(markdown.text)

    def write_text(self, text: str) -> None:
        """Add plain text, with a backslash before each character that Markdown would take for markup."""
        follows_bracket = bool(self.parts) and self.parts[-1].endswith("]")

        def escape(match: re.Match[str]) -> str:
            is_leading_parenthesis = match[0] == "(" and match.start() == 0
            if is_leading_parenthesis and not follows_bracket:
                return match[0]
            return f"\\{match[0]}"

        self._append(_NEEDS_ESCAPING.sub(escape, text))

    def write_emphasis(self, emphasis: _Emphasis) -> None:
        """Handle the start or the end of emphasised text.

        At the start, only record the position. At the end, put delimiters such as `**` around the text written since.
        They are added this late because they must go inside any leading and trailing white space.
        """
        starts = self._emphasis_starts[emphasis.delimiter]
        if not emphasis.closes:
            starts.append(len(self.parts))
            return
        start = starts.pop()
        if starts:  # Bold within bold needs no delimiters.
            return
        text = "".join(self.parts[start:]).replace(f"\n{self.margin}", "\n")
        words = text.strip()
        if words:
            del self.parts[start:]
            self._append(text.replace(words, f"{emphasis.delimiter}{words}{emphasis.delimiter}", 1))

    def _append(self, markdown: str) -> None:
        if markdown:
            self.parts.append(markdown.replace("\n", f"\n{self.margin}"))


def _parse_xml(xml: str) -> _Element:
    """Parse a post into a tree. No XML library is used, since an imported post may be malformed, or not be XML."""
    root = _Element("r")
    if not xml.startswith(("<r>", "<r ", "<t>")):
        root.children.append(xml)
        return root

    open_elements = [root]
    position = 0
    for tag in _XML_TAG.finditer(xml):
        parent = open_elements[-1]
        if tag.start() > position:
            parent.children.append(unescape(xml[position : tag.start()]))
        position = tag.end()
        if tag["closes"]:
            if parent is not root and parent.name == tag["name"]:
                open_elements.pop()
            continue
        element = _Element(tag["name"])
        for attribute in _ATTRIBUTE.finditer(tag["attributes"]):
            element.attributes[attribute["name"]] = unescape(attribute["value"])
        parent.children.append(element)
        if not tag["attributes"].endswith("/"):
            open_elements.append(element)
    open_elements[-1].children.append(unescape(xml[position:]))
    return root


def _element_steps(element: _Element, margin: str) -> Iterator[_Step]:
    """Yield the steps that write an XML element as Markdown, in order."""
    name = element.name
    attributes = element.attributes
    opening = element.start_markup()
    is_markdown_link = name == "URL" and opening == "["
    is_bbcode = opening.startswith("[") and not is_markdown_link
    is_uploaded_image = name == "UPL-IMAGE-PREVIEW"  # From the FoF Upload extension.
    mention_attribute = _MENTION_NAME_ATTRIBUTES.get(name)

    if mention_attribute and mention_attribute in attributes:
        yield f"@{attributes[mention_attribute]}"
    elif is_uploaded_image or (name == "IMG" and is_bbcode):
        address = _safe_address(attributes.get("src") or attributes.get("url", ""))
        if address:
            yield _Markdown(f"![]({address})")
    elif is_bbcode:
        yield from _bbcode_steps(element, margin)
    elif name == "i" or _VERBATIM_ELEMENT.fullmatch(name):
        yield _Markdown(element.text())
    elif not opening or _MARKDOWN_ELEMENT.fullmatch(name):
        yield _Markdown(opening)
        yield from element.content()
        yield _Markdown(element.end_markup())
    else:
        yield from _shortcode_steps(element, f"[{name.lower()}]")


def _bbcode_steps(element: _Element, margin: str) -> Iterator[_Step]:
    """Yield the steps that write, as Markdown, an element that the author typed in BBCode."""
    name = element.name
    content = element.content()
    if name in _EMPHASIS_DELIMITERS:
        yield _Emphasis(_EMPHASIS_DELIMITERS[name])
        yield from content
        yield _Emphasis(_EMPHASIS_DELIMITERS[name], closes=True)
    elif name in ("URL", "EMAIL"):
        yield from _link_steps(element)
    elif name == "CODE":
        code = _Element("", children=content).text()
        yield _Markdown(_fenced_code(code, element.attributes.get("lang", "")))
    elif name == "QUOTE":
        yield _Markdown("\n")
        yield _Markdown("\n", margin=_extend_margin(margin, "> "))
        author = element.attributes.get("author")
        if author:
            yield f"{author}:\n"
        yield from _without_layout_whitespace(content)
        yield _Markdown("\n\n", margin=margin)
    elif name == "LIST":
        yield _Markdown("\n")
        yield from _without_layout_whitespace(content)
        yield _Markdown("\n\n")
    elif name == "LI":
        yield _Markdown("\n- ")
        yield _Markdown("", margin=_extend_margin(margin, "  "))
        yield from _without_layout_whitespace(content)
        yield _Markdown("", margin=margin)
    else:
        yield from _shortcode_steps(element, element.start_markup())


def _link_steps(element: _Element) -> Iterator[_Step]:
    """Yield the steps that write a BBCode link. If its URL is unsafe, only the link text is written."""
    attributes = element.attributes
    address = _safe_address(attributes.get("url") or f"mailto:{attributes.get('email', '')}")
    if not address:
        yield from element.content()
        return
    yield _Markdown("[")
    yield from element.content()
    yield _Markdown(f"]({address})")


def _shortcode_steps(element: _Element, opening: str) -> Iterator[_Step]:
    """Yield the steps that write an element as `[name]…[/name]`.

    The closing tag is always generated, since Flarum lets an author leave it out.
    """
    tag = _BBCODE_NAME.match(opening)
    if tag:
        name = tag["name"]
        yield _Markdown(opening.replace("`", ""))
    else:
        name = element.name.lower()
        yield _Markdown(f"[{name}]")
    yield from element.content()
    yield _Markdown(f"[/{name}]")


def _without_layout_whitespace(content: list[str | _Element]) -> list[str | _Element]:
    """Return the children of a BBCode quote or list, without the white space that only separates its tags."""
    is_list = any(isinstance(child, _Element) and child.name == "LI" for child in content)
    kept = []
    for child in content:
        if isinstance(child, str):
            is_layout = is_list and child.isspace()
        else:
            is_layout = child.name == "i" and child.text().isspace()
        if not is_layout:
            kept.append(child)
    return kept


def _extend_margin(margin: str, prefix: str) -> str:
    """Return a line prefix extended for one more level of quote or list, or unchanged if it is at its length limit."""
    if len(margin) >= _MAX_MARGIN_CHARS:
        return margin
    return margin + prefix


def _fenced_code(code: str, language: str) -> str:
    fence = fence_for(code)
    language = _NOT_IN_LANGUAGE_NAME.sub("", language)
    code = code.strip("\n")
    return f"\n{fence}{language}\n{code}\n{fence}\n"


def _safe_address(written: str) -> str:
    """Return a link's URL encoded for Markdown, or an empty string if its scheme is unsafe to link to."""
    if not _SAFE_ADDRESS.match(written):
        return ""
    return absolute_link(written, "").replace("(", "%28").replace(")", "%29")
