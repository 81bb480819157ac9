"""Reading Flarum's posts: XML that wraps the author's own Markdown and BBCode, and says how Flarum understood them.

Markup stands in `<s>` and `<e>`, at the start and the end of its element. Markdown is kept as it was typed, BBCode
is rewritten as Markdown, and what Flarum shows as text is escaped.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import unescape

from sitehub_core.content.events import fence_for
from sitehub_core.content.inline import absolute

_XML_TAG = re.compile(r"<(?P<closes>/)?(?P<name>[A-Za-z][\w:.-]*+)(?P<attributes>[^<>]*+)>")
_ATTRIBUTE = re.compile(r'\s(?P<name>[\w:-]++)="(?P<value>[^"]*+)"')
_BBCODE_NAME = re.compile(r"\[(?P<name>[\w*-]++)")
# Markdown's readers take the `<String>` of `List<String>` for text already.
_WOULD_BE_MARKUP = re.compile(
    r"`|~(?=~~)|<(?=[A-Za-z/!?])(?!(?<=\w<)[A-Z]\w*+>)|&(?=#?\w++;)|(?<=\])\(|\A\(|\\(?=[`<&(])"
)
_WEB_ADDRESS = re.compile(r"https?://|mailto:|ftp://|[^:]*+\Z", re.I)

_MARKDOWN = re.compile(
    r"C|CODE|DEL|EM|EMAIL|ESC|H[1-6]|HR|IMG|I?SPOILER|LI|LIST|QUOTE|STRONG|SU[BP]|URL|TASK"
    r"|T(?:ABLE|HEAD|BODY|[RHD])|\w*(?:MATH|TEX)\w*"
)
_VERBATIM = re.compile(r"C|CODE|ESC|\w*(?:MATH|TEX)\w*")
_MENTIONS = {"USERMENTION": "displayname", "POSTMENTION": "displayname", "GROUPMENTION": "groupname"}
_MARKS = {"B": "**", "I": "*", "S": "~~", "DEL": "~~", "U": "", "COLOR": "", "SIZE": "", "CENTER": ""}
_DEEPEST_MARGIN = 20


@dataclass(slots=True)
class _Element:
    """An element of a post's XML."""

    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["str | _Element"] = field(default_factory=list)

    def markup(self, name: str) -> str:
        """What the author typed to open (`s`) or to close (`e`) the element."""
        ends = self.children[:1] if name == "s" else self.children[-1:]
        return "".join(each.text() for each in ends if isinstance(each, _Element) and each.name == name)

    def content(self) -> list["str | _Element"]:
        return [each for each in self.children if isinstance(each, str) or each.name not in ("s", "e")]

    def text(self) -> str:
        """The characters inside, with any markup."""
        parts = []
        pending: list[str | _Element] = [self]
        while pending:
            node = pending.pop()
            if isinstance(node, str):
                parts.append(node)
            else:
                pending += reversed(node.children)
        return "".join(parts)


@dataclass(frozen=True, slots=True)
class _Markdown:
    """Finished Markdown, as against text that is yet to be escaped."""

    text: str
    margin: str | None = None
    """If set, what every line after this text starts with."""


@dataclass(frozen=True, slots=True)
class _Emphasis:
    """The start or the end of bold, italic or struck text."""

    mark: str
    closes: bool = False


_Step = str | _Element | _Markdown | _Emphasis


def flarum_source(xml: str) -> str:
    """The post as Markdown. An extension's elements become shortcodes, to be judged like any others."""
    parts: list[str] = []
    margin = ""
    starts: dict[str, list[int]] = {}  # For each mark, the places in `parts` at which it was opened.
    pending: list[_Step] = [_parsed(xml)]
    while pending:
        step = pending.pop()
        if isinstance(step, _Element):
            pending += reversed(list(_steps(step, margin)))
            continue
        if isinstance(step, _Emphasis):
            _apply_emphasis(step, starts.setdefault(step.mark, []), parts, margin)
            continue
        if isinstance(step, str):
            step = _Markdown(_escaped(step, follows_bracket=bool(parts) and parts[-1].endswith("]")))
        if step.margin is not None:
            margin = step.margin
        if step.text:
            parts.append(step.text.replace("\n", f"\n{margin}"))
    return "".join(parts).strip("\n").rstrip()


def _apply_emphasis(step: _Emphasis, starts: list[int], parts: list[str], margin: str) -> None:
    """Put the marks around the text once it ends. Markdown wants them inside any white space."""
    if not step.closes:
        starts.append(len(parts))
        return
    start = starts.pop()
    if starts:  # Bold within bold needs no marks.
        return
    text = "".join(parts[start:]).replace(f"\n{margin}", "\n")
    if words := text.strip():
        marked = text.replace(words, f"{step.mark}{words}{step.mark}", 1)
        parts[start:] = [marked.replace("\n", f"\n{margin}")]


def _parsed(xml: str) -> _Element:
    """Parse without an XML library: an imported post may be malformed, or not be XML at all."""
    root = _Element("r")
    if not xml.startswith(("<r>", "<r ", "<t>")):
        root.children.append(xml)
        return root
    opened = [root]
    done = 0
    for tag in _XML_TAG.finditer(xml):
        if tag.start() > done:
            opened[-1].children.append(unescape(xml[done : tag.start()]))
        done = tag.end()
        if tag["closes"]:
            if len(opened) > 1 and opened[-1].name == tag["name"]:
                opened.pop()
            continue
        attributes = {
            each["name"]: unescape(each["value"]) for each in _ATTRIBUTE.finditer(tag["attributes"])
        }
        element = _Element(tag["name"], attributes)
        opened[-1].children.append(element)
        if not tag["attributes"].endswith("/"):
            opened.append(element)
    opened[-1].children.append(unescape(xml[done:]))
    return root


def _escaped(text: str, *, follows_bracket: bool) -> str:
    def with_backslash(found: re.Match[str]) -> str:
        is_plain_parenthesis = found[0] == "(" and found.start() == 0 and not follows_bracket
        return found[0] if is_plain_parenthesis else f"\\{found[0]}"

    return _WOULD_BE_MARKUP.sub(with_backslash, text)


def _steps(element: _Element, margin: str) -> Iterator[_Step]:
    """What to write for an element, in order."""
    name = element.name
    opening = element.markup("s")
    is_bbcode = opening.startswith("[") and (name != "URL" or opening != "[")
    if name in _MENTIONS and _MENTIONS[name] in element.attributes:
        yield f"@{element.attributes[_MENTIONS[name]]}"
    elif name == "UPL-IMAGE-PREVIEW" or (name == "IMG" and is_bbcode):  # The first is FoF Upload's.
        address = _address(element.attributes.get("src") or element.attributes.get("url", ""))
        yield _Markdown(f"![]({address})" if address else "")
    elif is_bbcode:
        yield from _bbcode_steps(element, margin)
    elif name == "i" or _VERBATIM.fullmatch(name):
        yield _Markdown(element.text())
    elif not opening or _MARKDOWN.fullmatch(name):
        yield _Markdown(opening)
        yield from element.content()
        yield _Markdown(element.markup("e"))
    else:
        yield from _shortcode_steps(element, f"[{name.lower()}]")


def _bbcode_steps(element: _Element, margin: str) -> Iterator[_Step]:
    name = element.name
    content = element.content()
    if name in _MARKS:
        yield from (_Emphasis(_MARKS[name]), *content, _Emphasis(_MARKS[name], closes=True))
    elif name in ("URL", "EMAIL"):
        attributes = element.attributes
        address = _address(attributes.get("url") or f"mailto:{attributes.get('email', '')}")
        yield from (_Markdown("["), *content, _Markdown(f"]({address})")) if address else content
    elif name == "CODE":
        yield _Markdown(_fenced(_Element("", children=content).text(), element.attributes.get("lang", "")))
    elif name == "QUOTE":
        author = element.attributes.get("author")
        yield _Markdown("\n")
        yield _Markdown("\n", margin=_deeper(margin, "> "))
        yield f"{author}:\n" if author else ""
        yield from _trimmed(content)
        yield _Markdown("\n\n", margin=margin)
    elif name == "LIST":
        yield from (_Markdown("\n"), *_trimmed(content), _Markdown("\n\n"))
    elif name == "LI":
        yield from (_Markdown("\n- "), _Markdown("", margin=_deeper(margin, "  ")), *_trimmed(content))
        yield _Markdown("", margin=margin)
    else:
        yield from _shortcode_steps(element, element.markup("s"))


def _shortcode_steps(element: _Element, opening: str) -> Iterator[_Step]:
    """The closing tag is written anew, since Flarum lets an author leave it out."""
    named = _BBCODE_NAME.match(opening)
    name = named["name"] if named else element.name.lower()
    yield _Markdown(opening.replace("`", "") if named else f"[{name}]")
    yield from element.content()
    yield _Markdown(f"[/{name}]")


def _trimmed(content: list[str | _Element]) -> list[str | _Element]:
    """The content without the line ends that only lay out its BBCode."""
    is_list = any(isinstance(each, _Element) and each.name == "LI" for each in content)
    kept = []
    for each in content:
        is_between_items = is_list and isinstance(each, str) and each.isspace()
        is_ignored = isinstance(each, _Element) and each.name == "i" and each.text().isspace()
        if not (is_between_items or is_ignored):
            kept.append(each)
    return kept


def _deeper(margin: str, step: str) -> str:
    return margin + step if len(margin) < _DEEPEST_MARGIN else margin


def _fenced(code: str, language: str) -> str:
    fence = fence_for(code)
    lines = code.strip("\n")
    return f"\n{fence}{re.sub(r'[^A-Za-z0-9+#-]', '', language)}\n{lines}\n{fence}\n"


def _address(written: str) -> str:
    if not _WEB_ADDRESS.match(written):
        return ""
    return absolute(written, "").replace("(", "%28").replace(")", "%29")
