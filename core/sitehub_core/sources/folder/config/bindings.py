"""What a script's top-level statements declare, import and export, and how often it mentions each variable."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from sitehub_core.sources.folder.config.tokens import Group, Node, Text, is_word, split_at_commas

DEFAULT = "default"
"""The name of a file's default export."""
_LONGEST_DECLARATION = 30


@dataclass(slots=True)
class Bindings:
    """The top-level variables of one script."""

    declared: dict[str, Node] = field(default_factory=dict)
    """Those whose value is a single literal or name."""
    imported: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each with its module, and its name there."""
    uses: Counter[str] = field(default_factory=Counter)
    """How often each is mentioned, besides where it is declared, imported or exported."""


def read_bindings(nodes: list[Node]) -> Bindings:
    bindings = Bindings(uses=Counter(_mentions(nodes)))
    for at in range(len(nodes)):
        _read_statement(nodes[at : at + _LONGEST_DECLARATION], bindings)
    bindings.uses.subtract([*bindings.declared, *bindings.imported])
    may_change_exports = bindings.uses["module"] > 1 or bindings.uses["exports"] > 0
    bindings.uses[DEFAULT] = int(may_change_exports)
    return bindings


def _read_statement(statement: list[Node], bindings: Bindings) -> None:
    match statement:
        case ["const" | "let" | "var", target, "=", "require", Group("(", [Text(module)]), *rest]:
            if _ends_the_value(rest):
                _import([target], module, bindings)
        case ["const" | "let" | "var", str(name), "=" | ":", *_] if "=" in statement:
            _declare(name, statement[statement.index("=") :], statement, bindings)
        case ["export", "default", value, *rest] | ["module", ".", "exports", "=", value, *rest]:
            if _ends_the_value(rest):
                bindings.declared[DEFAULT] = value
                bindings.uses.subtract(_mentions([value]) if isinstance(value, str) else ())
        case ["export", Group("{", names), *rest] if rest[:1] != ["from"]:
            bindings.uses.subtract(str(part[0]) for part in split_at_commas(names) if len(part) == 1)
        case ["import", target, "from", Text(module), *_]:
            _import([target], module, bindings)
        case ["import", target, ",", named, "from", Text(module), *_]:
            _import([target, named], module, bindings)


def _declare(name: str, assignment: list[Node], statement: list[Node], bindings: Bindings) -> None:
    annotation = statement[2 : -len(assignment)]
    is_next_statement = any(word in annotation for word in (";", "const", "let", "var"))
    value = assignment[1] if assignment[1:] else None
    if value and not is_next_statement and _ends_the_value(assignment[2:]):
        bindings.declared[name] = value


def _import(targets: list[Node], module: str, bindings: Bindings) -> None:
    for target in targets:
        if isinstance(target, str):
            bindings.imported[target] = (module, DEFAULT)
        for part in split_at_commas(target.nodes) if isinstance(target, Group) else ():
            match part:
                case [str(name)]:
                    bindings.imported[name] = (module, name)
                case [str(name), "as" | ":", str(local)]:
                    bindings.imported[local] = (module, name)
                    bindings.uses[name] -= int("as" in part)  # Before a colon it counted as a key.


def _ends_the_value(rest: list[Node]) -> bool:
    """Whether what follows a value is no operator. A word starts the next statement, or a type."""
    return not rest or rest[0] in (";", ",") or is_word(rest[0])


def _mentions(nodes: list[Node]) -> Iterator[str]:
    """The words that may be variables: all but members' names and objects' keys."""
    for at, node in enumerate(nodes):
        if isinstance(node, Group):
            yield from _mentions(node.nodes)
            continue
        before = nodes[at - 1] if at else ","
        is_key = before == "," and nodes[at + 1 : at + 2] == [":"]
        if is_word(node) and node not in ("from", "as") and not is_key and before not in (".", "?."):
            yield str(node)
