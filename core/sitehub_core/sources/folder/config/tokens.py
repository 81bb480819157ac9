"""Splitting JavaScript or TypeScript into tokens, nested by their brackets."""

import re
from dataclasses import dataclass, field
from typing import TypeGuard

MEMBER_OPERATORS = (".", "?.")

_MAX_DEPTH = 80
_CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}", "${": "}"}
_TOKEN = re.compile(
    r"""(?P<blank>\s++|//.*+|/\*(?s:.*?)\*/|\A\#!.*+)  # White space, a comment or a shebang.
    |(?P<string>"(?:[^"\\\n]|\\(?s:.))*+"|'(?:[^'\\\n]|\\(?s:.))*+')
    |(?P<word>[\w$]++)
    |(?P<unclosed>["']|/\*)  # The start of a string or a comment that never ends.
    |(?P<punctuation>\.\.\.|=>|[=!]==?|&&=?|\|\|=?|\?\?=?|\?\.|\+\+|--|.)""",
    re.VERBOSE,
)
# The text of a template literal, up to its closing backtick or its next `${`.
_TEMPLATE_TEXT = re.compile(r"(?P<text>(?:[^`\\$]|\\.|\$(?!\{))*+)(?P<end>`|\$\{)", re.S)
# A regex literal after its opening slash, such as `a[/]b/`.
_REGEX_LITERAL_REST = re.compile(r"(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,500}+\]){1,2000}+/")
# An escape in a string: `\u{1F600}`, `\u4e2d`, `\x41`, or a backslash and any one character.
_ESCAPE = re.compile(r"\\(?:u\{(?P<braced>[\da-fA-F]{1,5})\}|(?P<hex>u[\da-fA-F]{4}|x[\da-fA-F]{2})|(?s:.))")
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_KEYWORDS_BEFORE_A_VALUE = frozenset(
    {"return", "default", "typeof", "case", "await", "yield", "in", "of", "else"}
)


class ScriptSyntaxError(ValueError):
    """A script is cut short, or its brackets or quotes do not match."""


@dataclass(frozen=True, slots=True)
class String:
    """A string literal, with its quotes removed and its escapes decoded."""

    value: str


@dataclass(slots=True)
class Group:
    """The tokens between a pair of brackets: `(…)`, `[…]`, `{…}` or a template literal's `${…}`."""

    bracket: str
    """The opening bracket."""
    nodes: list["Node"] = field(default_factory=list)


Node = str | String | Group
"""A token or a bracketed group of tokens. A `str` is a word or a punctuation mark, as it was written."""


def read_nodes(script: str) -> list[Node]:
    """Split a script into its top-level tokens and groups, without comments. Raises `ScriptSyntaxError`."""
    open_groups = [Group("")]
    offset = 0
    while token := _TOKEN.match(script, offset):
        offset = token.end()
        if token["unclosed"] or len(open_groups) > _MAX_DEPTH:
            raise ScriptSyntaxError
        if token["blank"]:
            continue

        text = token[0]
        nodes = open_groups[-1].nodes
        if token["string"]:
            nodes.append(String(_unescape(text[1:-1])))
        elif text == "`":
            offset = _read_template_text(script, offset, open_groups)
        elif text in _CLOSING_BRACKETS:
            _open_group(text, open_groups)
        elif text in _CLOSING_BRACKETS.values():
            closed = open_groups.pop()
            if _CLOSING_BRACKETS.get(closed.bracket) != text:
                raise ScriptSyntaxError
            if closed.bracket == "${":
                offset = _read_template_text(script, offset, open_groups)
        elif text == "/" and expects_value(nodes):
            offset = _read_regex_literal(script, offset, nodes)
        else:
            nodes.append(text)

    if len(open_groups) > 1:
        raise ScriptSyntaxError
    return open_groups[0].nodes


def expects_value(preceding: list[Node]) -> bool:
    """Return whether JavaScript expects a value after the `preceding` tokens.

    Where it does, `/` opens a regex instead of dividing, and `{` opens an object instead of a block.
    """
    if not preceding:
        return True
    last = preceding[-1]
    if not isinstance(last, str):
        return False
    if is_word(last):
        return last in _KEYWORDS_BEFORE_A_VALUE
    return last not in ("++", "--")


def is_word(node: Node | None) -> TypeGuard[str]:
    """Return whether a token is an identifier, a keyword or a number."""
    if not isinstance(node, str):
        return False
    return node[0].isalnum() or node[0] in "_$"


def is_group(node: Node | None, bracket: str) -> bool:
    """Return whether a node is a group of tokens that opens with the given bracket."""
    return isinstance(node, Group) and node.bracket == bracket


def node_at(nodes: list[Node], index: int) -> Node | None:
    """Return `nodes[index]`, or None if the index is negative or past the end."""
    if 0 <= index < len(nodes):
        return nodes[index]
    return None


def split_at_commas(nodes: list[Node]) -> list[list[Node]]:
    """Split a list of tokens at its commas, and drop the empty parts."""
    parts: list[list[Node]] = [[]]
    for node in nodes:
        if node == ",":
            parts.append([])
        else:
            parts[-1].append(node)
    return [part for part in parts if part]


def _open_group(bracket: str, open_groups: list[Group]) -> None:
    group = Group(bracket)
    open_groups[-1].nodes.append(group)
    open_groups.append(group)


def _read_template_text(script: str, offset: int, open_groups: list[Group]) -> int:
    """Read a template literal's text up to its end or its next `${`, and return the offset to continue from."""
    template = _TEMPLATE_TEXT.match(script, offset)
    if not template:
        raise ScriptSyntaxError
    open_groups[-1].nodes.append(String(_unescape(template["text"])))
    if template["end"] == "${":
        _open_group("${", open_groups)
    return template.end()


def _read_regex_literal(script: str, offset: int, nodes: list[Node]) -> int:
    """Add a regex literal to `nodes` as the word `RegExp`, and return the offset to continue from.

    `offset` is just after the opening slash. A slash that is never closed is added as punctuation.
    """
    literal = _REGEX_LITERAL_REST.match(script, offset)
    if not literal:
        nodes.append("/")
        return offset
    nodes.append("RegExp")
    return literal.end()


def _unescape(literal: str) -> str:
    """Decode the backslash escapes in the text of a JavaScript string."""
    if "\\" not in literal:
        return literal
    text = _ESCAPE.sub(_decode_escape, literal)
    # An emoji may be written as two `\u` escapes. The round trip joins such surrogate pairs.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _decode_escape(escape: re.Match[str]) -> str:
    if escape["braced"]:
        return chr(int(escape["braced"], 16))
    if escape["hex"]:
        return chr(int(escape["hex"][1:], 16))
    character = escape[0].removeprefix("\\")
    return _SIMPLE_ESCAPES.get(character, character)
