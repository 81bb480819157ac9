"""Finding the variables that a script declares, imports and exports at its top level, and counting their uses."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sitehub_core.sources.folder.config.statements import (
    DECLARATION_KEYWORDS,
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
    String,
    is_word,
    node_at,
    split_at_commas,
)

DEFAULT_EXPORT = "default"
"""The name under which a file's default export is kept among its variables."""


class ImportedName(NamedTuple):
    """The origin of an imported variable: a module, and the name of one of its exports."""

    module: str
    export: str


@dataclass(slots=True)
class Bindings:
    """The top-level variables of one script."""

    declared: dict[str, Node] = field(default_factory=dict)
    """The value of each variable that is set to a single literal or name."""
    imported: dict[str, ImportedName] = field(default_factory=dict)
    """The origin of each variable that holds exactly one export of another module."""
    uses: Counter[str] = field(default_factory=Counter)
    """How often each variable is mentioned, not counting where it is declared, imported or exported."""


def read_bindings(nodes: list[Node]) -> Bindings:
    """Find a script's top-level variables in its tokens, and count how often each is used."""
    bindings = Bindings(uses=Counter(_variable_mentions(nodes)))
    for start in range(len(nodes)):
        _bind_statement(statement_at(nodes, start), bindings)
    bindings.uses.subtract([*bindings.declared, *bindings.imported])

    # One mention of `module` is the `module.exports = …` that makes the default export.
    may_change_exports = bindings.uses["module"] > 1 or bindings.uses["exports"] > 0
    bindings.uses[DEFAULT_EXPORT] = 1 if may_change_exports else 0
    return bindings


def _bind_statement(statement: list[Node], bindings: Bindings) -> None:
    """Add to `bindings` the variables that one statement declares, imports or exports."""
    match statement:
        case ["export", "default", value, *following] | ["module", ".", "exports", "=", value, *following]:
            if _ends_value(following):
                _bind_default_export(value, bindings)
        case ["export", Group("{", exports), *following] if node_at(following, 0) != "from":
            for export in split_at_commas(exports):
                if len(export) == 1:
                    bindings.uses[str(export[0])] -= 1
        case ["import", *_]:
            _bind_import(read_import(statement), bindings)
        case _:
            _bind_declaration(read_declaration(statement), bindings)


def _bind_default_export(value: Node, bindings: Bindings) -> None:
    bindings.declared[DEFAULT_EXPORT] = value
    if is_word(value):
        bindings.uses.subtract(_variable_mentions([value]))


def _bind_import(statement: ImportStatement | None, bindings: Bindings) -> None:
    match statement:
        case ImportStatement([target, "from"], module):
            _bind_import_target(target, module, bindings)
        case ImportStatement([default_target, ",", named_targets, "from"], module):
            _bind_import_target(default_target, module, bindings)
            _bind_import_target(named_targets, module, bindings)


def _bind_declaration(declaration: Declaration | None, bindings: Bindings) -> None:
    match declaration:
        case Declaration(target, [], ["require", Group("(", [String(module)]), *following]):
            if _ends_value(following):
                _bind_import_target(target, module, bindings)
        case Declaration(str(name), ([] | [":", *_]) as annotation, [value, *following]):
            # In `let a: A; let b = 1`, the `=` belongs to the next statement.
            spans_statements = any(token in annotation for token in (";", *DECLARATION_KEYWORDS))
            if not spans_statements and _ends_value(following):
                bindings.declared[name] = value


def _bind_import_target(target: Node, module: str, bindings: Bindings) -> None:
    """Record the variables that an import creates. `target` is a name, or a list such as `{ a, b as c }`."""
    if isinstance(target, str):
        bindings.imported[target] = ImportedName(module, DEFAULT_EXPORT)
    if not isinstance(target, Group):
        return
    for specifier in split_at_commas(target.nodes):
        match specifier:
            case [str(export)]:
                bindings.imported[export] = ImportedName(module, export)
            case [str(export), "as", str(local_name)]:
                bindings.imported[local_name] = ImportedName(module, export)
                bindings.uses[export] -= 1
            case [str(export), ":", str(local_name)]:
                # A word before a colon was taken for an object's key, so there is no use to subtract.
                bindings.imported[local_name] = ImportedName(module, export)


def _ends_value(following: list[Node]) -> bool:
    """Return whether the tokens that follow a value end it, instead of continuing it with an operator."""
    if not following:
        return True
    # A word starts the next statement, or a type as in `as const`.
    return following[0] in (";", ",") or is_word(following[0])


def _variable_mentions(nodes: list[Node]) -> Iterator[str]:
    """Yield each word in the tokens that may name a variable, including those inside brackets.

    Property names are skipped: the `b` of `a.b`, and the `a` of `{ a: 1 }`.
    """
    for index, node in enumerate(nodes):
        if isinstance(node, Group):
            yield from _variable_mentions(node.nodes)
            continue
        if not is_word(node) or node in ("from", "as"):
            continue
        previous = node_at(nodes, index - 1)
        is_member = previous in MEMBER_OPERATORS
        is_key = previous in (None, ",") and node_at(nodes, index + 1) == ":"
        if not is_member and not is_key:
            yield node
