"""Reading the objects and values in one configuration file (JavaScript, JSON, YAML or TOML) without running it."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sitehub_core.sources.folder.config.bindings import DEFAULT_EXPORT, Bindings, read_bindings
from sitehub_core.sources.folder.config.statements import (
    DECLARATION_KEYWORDS,
    MAX_STATEMENT_NODES,
    Declaration,
    ImportStatement,
    read_declaration,
    read_import,
    statement_at,
)
from sitehub_core.sources.folder.config.tokens import (
    MEMBER_OPERATORS,
    Group,
    Node,
    ScriptSyntaxError,
    String,
    expects_value,
    is_group,
    is_word,
    node_at,
    read_nodes,
    split_at_commas,
)

_KEYWORD_VALUES = {"true": True, "false": False, "null": None, "undefined": None}
_ASSIGNMENT_OPERATORS = ("=", "??=", "||=", "&&=")
_MUTATING_METHODS = ("push", "unshift", "splice")
_ARRAY_KEY = "[]"
_YAML_MERGE_KEY = "<<"


@dataclass(frozen=True, slots=True)
class Expression:
    """A value in a configuration that is known only by running the script, such as a variable or a call."""

    name: str = ""
    """The variable or the function that the expression starts with."""
    is_bare: bool = False
    """Whether the expression is a lone name or a lone `require(…)`."""
    module: str = ""
    """The module that the expression loads, if it starts with `require(…)`."""
    is_function: bool = False
    has_object_literals: bool = False
    """Whether the expression is made of object literals, as in `ready ? { … } : {}`."""
    path: str = ""
    """The path relative to the script's folder, if the expression is `resolve(__dirname, "…")`."""


@dataclass(slots=True)
class ConfigObject:
    """An object literal of JavaScript or JSON, or a table of YAML or TOML."""

    parents: tuple[str, ...] = ()
    """The keys that lead to the object, outermost first. A JavaScript array counts as the key `[]`."""
    receiver: str = ""
    """The name that the object is passed or assigned to: `hopeTheme` in `hopeTheme({…})`, or `a` in `a = {…}`."""
    members: dict[str, "Value"] = field(default_factory=dict)
    unread: list[Expression] = field(default_factory=list)
    """The parts of the object whose keys are unknown.

    There is an `Expression` for each `...spread`, and an empty one for each computed key such as `[name]: 1`.
    """


Value = str | bool | None | list["Value"] | ConfigObject | Expression
"""Any value in a configuration file."""


class Call(NamedTuple):
    """A function call in a script, such as `hopeTheme({…})`."""

    function: str
    first_argument: Value


@dataclass(slots=True)
class Script:
    """The objects, calls, imports and variables that were found in one configuration file."""

    objects: list[ConfigObject] = field(default_factory=list)
    """Every object in the file, at any depth."""
    calls: list[Call] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    """The modules that the file imports, as it names them."""
    module_by_name: dict[str, str] = field(default_factory=dict)
    """The module that each imported name comes from.

    This covers imports of any form, while `bindings.imported` has only the names that stand for a single export.
    """
    object_variables: set[str] = field(default_factory=set)
    """The variables whose value is made of object literals."""
    functions: set[str] = field(default_factory=set)
    """The names of the functions that the file defines."""
    changed_members: set[str] = field(default_factory=set)
    """The members that a statement changes, such as `encrypt` in `options.encrypt = …`."""
    bindings: Bindings = field(default_factory=Bindings)
    constants: dict[str, Value] = field(default_factory=dict)
    """The initial value of each variable in `bindings.declared`."""


def read_script(text: str, suffix: str) -> Script:
    """Parse the text of a configuration file, whose suffix tells its language. Raises `ValueError`."""
    try:
        if suffix == ".toml":
            return _DataReader().read(tomllib.loads(text))
        if suffix in (".yml", ".yaml"):
            return _DataReader().read(_load_yaml(text))
        nodes = read_nodes(text)
        if suffix == ".json":
            nodes = ["export", "default", *nodes]
        return _JavaScriptReader().read(nodes)
    except RecursionError:
        raise ScriptSyntaxError from None


def _load_yaml(text: str) -> Any:
    """Parse YAML, keeping every scalar as text and ignoring tags such as MkDocs's `!ENV`."""
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError:
        raise ScriptSyntaxError from None


class _DataReader:
    """Builds a `Script` from parsed YAML or TOML. The whole document becomes the default export."""

    def __init__(self) -> None:
        self._script = Script()
        # Each list and table is converted once, however many YAML aliases lead to it.
        self._converted_by_id: dict[int, Value] = {}

    def read(self, document: Any) -> Script:
        """Return the `Script` for a parsed YAML or TOML document."""
        root = self._convert(document, parents=())
        self._script.constants[DEFAULT_EXPORT] = root
        if isinstance(root, ConfigObject):
            root.receiver = DEFAULT_EXPORT
        return self._script

    def _convert(self, data: Any, parents: tuple[str, ...]) -> Value:
        if not isinstance(data, list | dict):
            text = str(data)
            return _KEYWORD_VALUES.get(text.lower(), text)
        if id(data) in self._converted_by_id:
            return self._converted_by_id[id(data)]
        if isinstance(data, dict):
            return self._convert_table(data, parents)
        elements = [self._convert(element, parents) for element in data]
        self._converted_by_id[id(data)] = elements
        return elements

    def _convert_table(self, data: dict[str, Any], parents: tuple[str, ...]) -> ConfigObject:
        table = ConfigObject(parents)
        self._script.objects.append(table)
        self._converted_by_id[id(data)] = table
        for key, value in data.items():
            member = self._convert(value, (*parents, key))
            if key == _YAML_MERGE_KEY:
                table.unread.append(Expression(has_object_literals=True))
            else:
                table.members[key] = member
        return table


class _JavaScriptReader:
    """Builds a `Script` from the tokens of JavaScript or TypeScript, visiting each token once."""

    def __init__(self) -> None:
        self._script = Script()
        self._literals_by_group_id: dict[int, Value] = {}

    def read(self, nodes: list[Node]) -> Script:
        """Return the `Script` for the top-level tokens of a JavaScript file."""
        script = self._script
        self._walk(nodes, parents=())
        script.bindings = read_bindings(nodes)
        for name, node in script.bindings.declared.items():
            if isinstance(node, Group):
                script.constants[name] = self._literals_by_group_id.get(id(node), Expression())
            else:
                script.constants[name] = self._read_value([node], parents=())
        return script

    def _walk(self, nodes: list[Node], parents: tuple[str, ...]) -> None:
        """Record the objects, calls, imports and assignments in a run of statements or in an expression."""
        for index, node in enumerate(nodes):
            if isinstance(node, Group):
                preceding = nodes[max(index - 2, 0) : index]
                self._read_group(node, preceding, node_at(nodes, index + 1), parents)
            elif node == "function":
                self._script.functions.update(_words_in(nodes[index + 1 : index + 2]))
            elif node in DECLARATION_KEYWORDS:
                self._record_declaration(read_declaration(statement_at(nodes, index)))
            elif node in ("import", "export"):
                self._record_import(read_import(statement_at(nodes, index)))
            elif node in _ASSIGNMENT_OPERATORS or node in _MUTATING_METHODS:
                self._record_change(nodes, index)

    def _read_group(
        self, group: Group, preceding: list[Node], following: Node | None, parents: tuple[str, ...]
    ) -> None:
        """Read a bracketed group, using the tokens around it to tell if it is a literal, block, call or parameters."""
        if group.bracket == "{":
            if _is_object_literal(preceding, following):
                literal = self._read_object(group, parents, _receiver_before(preceding))
                self._literals_by_group_id[id(group)] = literal
            else:
                self._walk(group.nodes, parents)
            return

        if group.bracket == "[":
            self._literals_by_group_id[id(group)] = self._read_elements(group, parents)
            return

        precedes_function_body = following == "=>" or is_group(following, "{")
        if group.bracket == "(" and precedes_function_body:
            return
        previous = preceding[-1] if preceding else None
        if group.bracket == "(" and is_word(previous):
            self._read_call(previous, group, parents)
        else:
            self._read_elements(group, parents)

    def _read_call(self, function: str, group: Group, parents: tuple[str, ...]) -> None:
        arguments = self._read_elements(group, parents, receiver=function)
        if not arguments:
            return
        first_argument = arguments[0]
        self._script.calls.append(Call(function, first_argument))
        if function in ("require", "import") and isinstance(first_argument, str):
            self._script.modules.append(first_argument)

    def _read_elements(self, group: Group, parents: tuple[str, ...], receiver: str = "") -> list[Value]:
        """Read the comma-separated values in a pair of brackets, such as an array or a call's arguments."""
        if group.bracket == "[":
            parents = (*parents, _ARRAY_KEY)
        return [self._read_value(element, parents, receiver) for element in split_at_commas(group.nodes)]

    def _record_declaration(self, declaration: Declaration | None) -> None:
        """Record what a declared variable is set to, if that is a `require(…)`, a function or object literals."""
        if not declaration:
            return
        names = _words_in([declaration.target])
        # The first three tokens tell what a value is, and later ones may belong to the next statement.
        value = _read_expression(declaration.value[:3])
        if value.module:
            self._script.module_by_name.update(dict.fromkeys(names, value.module))
        elif value.is_function:
            self._script.functions.update(names)
        elif value.has_object_literals:
            self._script.object_variables.update(names)

    def _record_import(self, statement: ImportStatement | None) -> None:
        if not statement:
            return
        self._script.modules.append(statement.module)
        for name in _words_in(statement.clause):
            self._script.module_by_name[name] = statement.module

    def _record_change(self, nodes: list[Node], operator_index: int) -> None:
        """Record the members that a statement such as `a.b = 1` or `a.b.push(1)` changes.

        A statement that assigns a function is ignored, unless it assigns the function to `exports`.
        """
        target = nodes[max(operator_index - MAX_STATEMENT_NODES, 0) : operator_index]
        value = _read_expression(nodes[operator_index + 1 : operator_index + 3])
        assigns_to_exports = node_at(nodes, operator_index - 1) == "exports"
        if assigns_to_exports or not value.is_function:
            self._script.changed_members.update(_trailing_member_names(target))

    def _read_value(self, nodes: list[Node], parents: tuple[str, ...], receiver: str = "") -> Value:
        """Return the value that a run of tokens spells out, or an `Expression` if it is not a literal."""
        # TypeScript's `as T` and `satisfies T` do not change a value.
        is_single_node = len(nodes) == 1 or nodes[1] in ("as", "satisfies")
        if is_single_node:
            match nodes[0]:
                case String(text):
                    return text
                case str(word) if word in _KEYWORD_VALUES:
                    return _KEYWORD_VALUES[word]
                case Group("{") as group:
                    return self._read_object(group, parents, receiver)
                case Group() as group:
                    elements = self._read_elements(group, parents, receiver)
                    if group.bracket == "(" and elements:
                        return elements[-1]
                    return elements
        self._walk(nodes, parents)
        return _read_expression(nodes)

    def _read_object(self, group: Group, parents: tuple[str, ...], receiver: str) -> ConfigObject:
        literal = ConfigObject(parents, receiver)
        self._script.objects.append(literal)
        for member in split_at_commas(group.nodes):
            self._read_member(member, literal)
        return literal

    def _read_member(self, nodes: list[Node], owner: ConfigObject) -> None:
        """Read one comma-separated part of an object literal, and add it to the object `owner`."""
        match nodes:
            case ["...", *operand] if operand:
                spread = self._read_value(operand, owner.parents, owner.receiver)
                if not isinstance(spread, Expression):
                    spread = Expression(has_object_literals=True)
                owner.unread.append(spread)
            case [("get" | "async") as keyword, str(name), *method] if is_word(name):
                self._walk(method, (*owner.parents, name))
                owner.members[name] = Expression(is_function=keyword == "async")
            case [key_node, *rest]:
                key = _read_key(key_node)
                value = self._read_member_value(key or "", rest, owner)
                if key is None:
                    owner.unread.append(Expression())
                else:
                    owner.members[key] = value

    def _read_member_value(self, key: str, after_key: list[Node], owner: ConfigObject) -> Value:
        """Return the value of an object's member, written as `key`, `key: value` or `key() {…}`."""
        parents = (*owner.parents, key)
        match after_key:
            case []:
                return Expression(key, is_bare=True)
            case [":", *value] if value:
                return self._read_value(value, parents)
        self._walk(after_key, parents)
        return Expression(is_function=True)


def _is_object_literal(preceding: list[Node], following: Node | None) -> bool:
    """Return whether `{…}` between these tokens is an object, and not a block or a list of names to bind."""
    starts_body = bool(preceding) and preceding[-1] in ("=>", ";")
    if starts_body or not expects_value(preceding):
        return False
    return following not in ("=", "from")


def _receiver_before(preceding: list[Node]) -> str:
    """Return the name or keyword that an object literal follows: `a` in `a = {…}`, or `return` in `return {…}`."""
    match preceding:
        case [str(name), "="] | [*_, str(name)] if is_word(name):
            return name
    return ""


def _read_key(node: Node) -> str | None:
    """Return the name of an object's key, written as `a`, `"a"` or `["a"]`. Return None for a computed key."""
    match node:
        case str():
            return node
        case String(name) | Group("[", [String(name)]):
            return name
    return None


def _read_expression(nodes: list[Node]) -> Expression:
    """Describe a JavaScript expression by its form: an import, a path, a function, object literals or a name."""
    match nodes:
        case ["await", *operand]:
            return _read_expression(operand)
        case ["require" | "import", Group("(", [String(module)]), *rest]:
            return Expression(module=module, is_bare=not rest)
        case ["resolve" | "join", Group("(", ["__dirname", ",", String(path)])]:
            return Expression(path=path)
        case ["path", ".", "resolve" | "join", Group("(", ["__dirname", ",", String(path)])]:
            return Expression(path=path)
        case ["function" | "async", *_] | [_, "=>", *_]:
            return Expression(is_function=True)
        case [Group("(", _), ":", *rest] if "=>" in rest:  # `(…): Type => …`
            return Expression(is_function=True)
        case [Group("{", _), *_] | [str(), Group("(", [Group("{", _), *_]), *_]:  # `{…}` or `define({…})`
            return Expression(has_object_literals=True)
        case [*_, "&&", Group("{", _)] | [*_, "?", Group("{", _), ":", Group("{", _)]:
            return Expression(has_object_literals=True)
        case [str(name), *rest] if is_word(name):
            return Expression(name, is_bare=not rest)
    return Expression()


def _trailing_member_names(nodes: list[Node]) -> Iterator[str]:
    """Yield the member names with which a run of tokens ends: `c` and `b` for `a.b["c"]`."""
    for index in range(len(nodes) - 1, 0, -1):
        node = nodes[index]
        if is_group(node, "["):
            yield _read_key(node) or ""
        elif is_word(node) and nodes[index - 1] in MEMBER_OPERATORS:
            yield node
        elif node not in (*MEMBER_OPERATORS, "!"):
            return


def _words_in(nodes: list[Node]) -> Iterator[str]:
    """Yield the identifiers and keywords in a run of tokens, at any depth of brackets."""
    for node in nodes:
        if isinstance(node, Group):
            yield from _words_in(node.nodes)
        elif is_word(node):
            yield node
