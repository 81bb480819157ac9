"""The objects that a configuration file writes out, with the values that can be read without running it."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sitehub_core.sources.folder.config.bindings import DEFAULT, Bindings, read_bindings
from sitehub_core.sources.folder.config.tokens import (
    Group,
    Node,
    ScriptSyntaxError,
    Text,
    expects_value,
    is_word,
    read_nodes,
    split_at_commas,
)

_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_DECLARING = ("const", "let", "var")
_ASSIGNING = ("=", "??=", "||=", "&&=")
_CHANGING_METHODS = ("push", "unshift", "splice")
_LONGEST_STATEMENT = 30


@dataclass(frozen=True, slots=True)
class Expression:
    """A value that only running the script would give."""

    name: str = ""
    """The variable or the function that it starts with."""
    is_bare: bool = False
    """Whether it is that name, or that `require(…)`, and no more."""
    module: str = ""
    """What it loads, if it starts with `require(…)`."""
    is_function: bool = False
    shows_objects: bool = False
    """Whether it is made of objects that are written out in it, as in `ready ? { … } : {}`."""
    path: str = ""
    """The path from the script's folder, if it is `resolve(__dirname, "…")`."""


@dataclass(slots=True)
class Object:
    """An object literal, or a table of YAML or TOML."""

    parents: tuple[str, ...] = ()
    """The keys under which it stands, the outermost first. A list counts as the key `[]`."""
    callee: str = ""
    """The function that it is passed to, or the variable or keyword that takes it."""
    members: dict[str, "Value"] = field(default_factory=dict)
    unread: list[Expression] = field(default_factory=list)
    """Its spreads, and a blank expression for each computed key."""


Value = str | bool | None | list["Value"] | Object | Expression


@dataclass(slots=True)
class Script:
    """What one file holds."""

    objects: list[Object] = field(default_factory=list)
    arguments: list[tuple[str, Value]] = field(default_factory=list)
    """Each called function's name, with its first argument."""
    modules: list[str] = field(default_factory=list)
    """What it imports."""
    imported: dict[str, str] = field(default_factory=dict)
    """The module that each imported name comes from."""
    written_out: set[str] = field(default_factory=set)
    """The variables whose objects are written out in the file."""
    functions: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    """The members that statements such as `options.encrypt = …` change."""
    bindings: Bindings = field(default_factory=Bindings)
    constants: dict[str, Value] = field(default_factory=dict)
    """The first value of each of `bindings.declared`."""


def read_script(text: str, suffix: str) -> Script:
    """Read a script, or a file of JSON, YAML or TOML. Raises `ValueError`."""
    script = Script()
    try:
        if suffix == ".toml":
            _read_data(tomllib.loads(text), script)
        elif suffix in (".yml", ".yaml"):
            _read_data(_read_yaml(text), script)
        else:
            nodes = read_nodes(text)
            _ScriptReader(script).read(["export", "default", *nodes] if suffix == ".json" else nodes)
    except RecursionError:
        raise ScriptSyntaxError from None
    return script


def _read_yaml(text: str) -> Any:
    """Every scalar comes as text, and tags such as MkDocs's `!ENV` are ignored."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        raise ScriptSyntaxError from None


def _read_data(data: Any, script: Script) -> None:
    """A file of data is its own default export."""
    whole = _from_data(data, (), script, {})
    script.constants[DEFAULT] = whole
    if isinstance(whole, Object):
        whole.callee = DEFAULT


def _from_data(data: Any, parents: tuple[str, ...], script: Script, seen: dict[int, Value]) -> Value:
    """`seen` has each list and table read once, however many aliases lead to it."""
    if not isinstance(data, list | dict):
        return _CONSTANTS.get(str(data).lower(), str(data))
    if id(data) in seen:
        return seen[id(data)]
    if isinstance(data, list):
        seen[id(data)] = [_from_data(each, parents, script, seen) for each in data]
        return seen[id(data)]
    table = Object(parents)
    script.objects.append(table)
    seen[id(data)] = table
    for key, value in data.items():
        member = _from_data(value, (*parents, key), script, seen)
        if key == "<<":
            table.unread.append(Expression(shows_objects=True))
        else:
            table.members[key] = member
    return table


class _ScriptReader:
    """Fills a `Script`, visiting each node once."""

    def __init__(self, script: Script) -> None:
        self._script = script
        self._literals: dict[int, Value] = {}  # By the id of their group.

    def read(self, nodes: list[Node]) -> None:
        self.walk(nodes, ())
        self._script.bindings = read_bindings(nodes)
        for name, node in self._script.bindings.declared.items():
            if isinstance(node, Group):
                self._script.constants[name] = self._literals.get(id(node), Expression())
            else:
                self._script.constants[name] = self._value([node], ())

    def walk(self, nodes: list[Node], parents: tuple[str, ...]) -> None:
        """Find the objects, calls and imports in statements or in an expression."""
        for at, node in enumerate(nodes):
            if isinstance(node, Group):
                self._group(node, nodes[max(at - 2, 0) : at], nodes[at + 1 : at + 2], parents)
            elif node in ("import", "export", "function", *_DECLARING):
                self._declaration(nodes[at : at + _LONGEST_STATEMENT])
            elif node in _ASSIGNING or node in _CHANGING_METHODS:
                target = nodes[max(at - _LONGEST_STATEMENT, 0) : at]
                is_function = _expression(nodes[at + 1 : at + 3]).is_function
                if not is_function or target[-1:] == ["exports"]:
                    self._script.changed.update(_members_before(target))

    def _group(self, group: Group, before: list[Node], after: list[Node], parents: tuple[str, ...]) -> None:
        if group.bracket == "{":
            is_block = not expects_value(before) or before[-1:] in (["=>"], [";"])
            if is_block or after in (["="], ["from"]):
                self.walk(group.nodes, parents)
            else:
                self._literals[id(group)] = self._object(group, parents, _taker(before))
            return
        are_parameters = after == ["=>"] or (bool(after) and _is_group(after[0], "{"))
        if group.bracket == "(" and are_parameters:
            return
        is_call = group.bracket == "(" and bool(before) and is_word(before[-1])
        callee = str(before[-1]) if is_call else ""
        if group.bracket == "[":
            parents = (*parents, "[]")
        values = [self._value(part, parents, callee) for part in split_at_commas(group.nodes)]
        if group.bracket == "[":
            self._literals[id(group)] = values
        if callee and values:
            self._script.arguments.append((callee, values[0]))
            if callee in ("require", "import") and isinstance(values[0], str):
                self._script.modules.append(values[0])

    def _declaration(self, statement: list[Node]) -> None:
        keyword, *rest = statement
        if not rest:
            return
        if keyword == "function":
            self._script.functions.update(_words(rest[:1]))
        elif keyword in _DECLARING and "=" in rest:
            names = _words(rest[:1])
            value = _expression(rest[rest.index("=") + 1 :][:3])
            if value.module:
                self._script.imported.update(dict.fromkeys(names, value.module))
            elif value.is_function:
                self._script.functions.update(names)
            elif value.shows_objects:
                self._script.written_out.update(names)
        elif keyword in ("import", "export"):
            self._import(rest)

    def _import(self, rest: list[Node]) -> None:
        for at, node in enumerate(rest):
            if node in (";", "=", ".", "default", "import", "export") or _is_group(node, "("):
                return
            if isinstance(node, Text):
                self._script.modules.append(node.value)
                self._script.imported.update(dict.fromkeys(_words(rest[:at]), node.value))
                return

    def _value(self, nodes: list[Node], parents: tuple[str, ...], callee: str = "") -> Value:
        first = nodes[0]
        is_alone = len(nodes) == 1 or nodes[1] in ("as", "satisfies")
        if is_alone and isinstance(first, Text):
            return first.value
        if is_alone and isinstance(first, str) and first in _CONSTANTS:
            return _CONSTANTS[first]
        if is_alone and isinstance(first, Group):
            if first.bracket == "{":
                return self._object(first, parents, callee)
            if first.bracket == "[":
                parents = (*parents, "[]")
            values = [self._value(part, parents, callee) for part in split_at_commas(first.nodes)]
            return values[-1] if first.bracket == "(" and values else values
        self.walk(nodes, parents)
        return _expression(nodes)

    def _object(self, group: Group, parents: tuple[str, ...], callee: str) -> Object:
        found = Object(parents, callee)
        self._script.objects.append(found)
        for member in split_at_commas(group.nodes):
            self._member(member, found)
        return found

    def _member(self, nodes: list[Node], owner: Object) -> None:
        first, *rest = nodes
        if first == "..." and rest:
            spread = self._value(rest, owner.parents, owner.callee)
            if not isinstance(spread, Expression):
                spread = Expression(shows_objects=True)
            owner.unread.append(spread)
            return
        if first in ("get", "async") and rest and is_word(rest[0]):
            self.walk(rest[1:], (*owner.parents, str(rest[0])))
            owner.members[str(rest[0])] = Expression(is_function=first == "async")
            return
        key = _key(first)
        parents = (*owner.parents, key or "")
        value: Value
        if not rest:
            value = Expression(key or "", is_bare=True)
        elif rest[0] == ":" and rest[1:]:
            value = self._value(rest[1:], parents)
        else:
            self.walk(rest, parents)
            value = Expression(is_function=True)
        if key is None:
            owner.unread.append(Expression())
        else:
            owner.members[key] = value


def _taker(before: list[Node]) -> str:
    """The word before an object, as in `config = {` or `return {`."""
    match before:
        case [str(name), "="] | [*_, str(name)] if is_word(name):
            return name
    return ""


def _key(node: Node) -> str | None:
    """None for a computed key."""
    match node:
        case str():
            return node
        case Text(value) | Group("[", [Text(value)]):
            return value
    return None


def _expression(nodes: list[Node]) -> Expression:
    match nodes:
        case ["await", *rest]:
            return _expression(rest)
        case ["require" | "import", Group("(", [Text(module)]), *_]:
            return Expression(module=module, is_bare=len(nodes) == 2)
        case ["resolve" | "join", Group("(", ["__dirname", ",", Text(path)])]:
            return Expression(path=path)
        case ["path", ".", "resolve" | "join", Group("(", ["__dirname", ",", Text(path)])]:
            return Expression(path=path)
        case ["function" | "async", *_] | [_, "=>", *_]:
            return Expression(is_function=True)
        case [Group("(", _), ":", *rest] if "=>" in rest:
            return Expression(is_function=True)
        case [Group("{", _), *_] | [str(), Group("(", [Group("{", _), *_]), *_]:
            return Expression(shows_objects=True)
        case [*_, "&&", Group("{", _)] | [*_, "?", Group("{", _), ":", Group("{", _)]:
            return Expression(shows_objects=True)
        case [str(name), *_] if is_word(name):
            return Expression(name, is_bare=len(nodes) == 1)
    return Expression()


def _members_before(nodes: list[Node]) -> Iterator[str]:
    """The names in the chain, such as `.theme["encrypt"].config`, with which the nodes end."""
    while len(nodes) > 1:
        last = nodes.pop()
        if _is_group(last, "["):
            yield _key(last) or ""
        elif is_word(last) and nodes[-1] in (".", "?."):
            yield str(last)
        elif last not in (".", "?.", "!"):
            return


def _words(nodes: list[Node]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, Group):
            yield from _words(node.nodes)
        elif is_word(node):
            yield str(node)


def _is_group(node: Node, bracket: str) -> bool:
    return isinstance(node, Group) and node.bracket == bracket
