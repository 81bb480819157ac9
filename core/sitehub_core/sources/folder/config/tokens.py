"""Splitting JavaScript or TypeScript into tokens, nested by their brackets."""

import re
from dataclasses import dataclass, field

_MAX_DEPTH = 80
_CLOSERS = {"(": ")", "[": "]", "{": "}", "${": "}"}
_TOKEN = re.compile(
    r"""(?P<blank>\s++|//.*+|/\*(?s:.*?)\*/|\A\#!.*+)
    |(?P<string>"(?:[^"\\\n]|\\(?s:.))*+"|'(?:[^'\\\n]|\\(?s:.))*+')
    |(?P<word>[\w$]++)
    |(?P<unclosed>["']|/\*)
    |(?P<mark>\.\.\.|=>|[=!]==?|&&=?|\|\|=?|\?\?=?|\?\.|\+\+|--|.)""",
    re.X,
)
_TEMPLATE_TEXT = re.compile(r"((?:[^`\\$]|\\.|\$(?!\{))*+)(`|\$\{)", re.S)
_REGEX_REST = re.compile(r"(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,500}+\]){1,2000}+/")
_ESCAPE = re.compile(r"\\(?:u\{(?P<braced>[\da-fA-F]{1,5})\}|(?P<hex>u[\da-fA-F]{4}|x[\da-fA-F]{2})|(?s:.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_BEFORE_A_VALUE = frozenset({"return", "default", "typeof", "case", "await", "yield", "in", "of", "else"})


class ScriptSyntaxError(ValueError):
    """A script is cut short, or its brackets or quotes do not match."""


@dataclass(frozen=True, slots=True)
class Text:
    """A string literal's value."""

    value: str


@dataclass(slots=True)
class Group:
    """What stands between two brackets. A template's `${…}` is a group too."""

    bracket: str
    nodes: list["Node"] = field(default_factory=list)


Node = str | Text | Group
"""A `str` is a word or a mark, as it was written."""


def read_nodes(script: str) -> list[Node]:
    """The script's top-level nodes, without comments. Raises `ScriptSyntaxError`."""
    groups = [Group("")]
    at = 0
    while token := _TOKEN.match(script, at):
        at = token.end()
        nodes = groups[-1].nodes
        if token["unclosed"] or len(groups) > _MAX_DEPTH:
            raise ScriptSyntaxError
        if token["blank"]:
            continue
        if token["string"]:
            nodes.append(Text(_unescaped(token[0][1:-1])))
        elif token[0] == "`":
            at = _read_template(script, at, groups)
        elif token[0] in _CLOSERS:
            _open(token[0], groups)
        elif token[0] in _CLOSERS.values():
            closed = groups.pop()
            if _CLOSERS.get(closed.bracket) != token[0]:
                raise ScriptSyntaxError
            if closed.bracket == "${":
                at = _read_template(script, at, groups)
        elif token[0] == "/" and expects_value(nodes) and (regex := _REGEX_REST.match(script, at)):
            nodes.append("RegExp")
            at = regex.end()
        else:
            nodes.append(token[0])
    if len(groups) > 1:
        raise ScriptSyntaxError
    return groups[0].nodes


def expects_value(before: list[Node]) -> bool:
    """Whether a value may follow these nodes. There, `/` opens a regex and `{` an object."""
    if not before:
        return True
    last = before[-1]
    if not isinstance(last, str):
        return False
    if is_word(last):
        return last in _BEFORE_A_VALUE
    return last not in ("++", "--")


def is_word(node: Node | None) -> bool:
    return isinstance(node, str) and (node[0].isalnum() or node[0] in "_$")


def split_at_commas(nodes: list[Node]) -> list[list[Node]]:
    """The parts between commas."""
    parts: list[list[Node]] = [[]]
    for node in nodes:
        if node == ",":
            parts.append([])
        else:
            parts[-1].append(node)
    return [part for part in parts if part]


def _open(bracket: str, groups: list[Group]) -> None:
    group = Group(bracket)
    groups[-1].nodes.append(group)
    groups.append(group)


def _read_template(script: str, at: int, groups: list[Group]) -> int:
    """Read a template's text up to its end or its next `${`, and return the offset after that."""
    text = _TEMPLATE_TEXT.match(script, at)
    if not text:
        raise ScriptSyntaxError
    groups[-1].nodes.append(Text(_unescaped(text[1])))
    if text[2] == "${":
        _open("${", groups)
    return text.end()


def _unescaped(written: str) -> str:
    if "\\" not in written:
        return written
    halves = _ESCAPE.sub(_escaped_character, written)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escaped_character(escape: re.Match[str]) -> str:
    if escape["braced"]:
        return chr(int(escape["braced"], 16))
    if escape["hex"]:
        return chr(int(escape["hex"][1:], 16))
    return _ESCAPED.get(escape[0][1], escape[0][1])
