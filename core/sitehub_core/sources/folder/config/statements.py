"""Splitting JavaScript's variable declarations and import statements into their parts."""

from typing import NamedTuple

from sitehub_core.sources.folder.config.tokens import Node, String, is_group

DECLARATION_KEYWORDS = ("const", "let", "var")
MAX_STATEMENT_NODES = 30
"""The most tokens that are read as one statement. Semicolons are optional, so a statement's real end is not known."""

_NEVER_IN_AN_IMPORT = (";", "=", ".", "default", "import", "export")


class Declaration(NamedTuple):
    """The parts of a JavaScript or TypeScript declaration, such as `const options: Options = {…}`."""

    target: Node
    """The variable's name, or a destructuring pattern such as `{ a, b }`."""
    annotation: list[Node]
    """The tokens between the target and `=`, such as `: Options`."""
    value: list[Node]
    """The tokens after `=`. They may run on into the next statement."""


class ImportStatement(NamedTuple):
    """The parts of a JavaScript statement that loads a module, such as `import theme from "./theme.js"`."""

    clause: list[Node]
    """The tokens between the keyword and the module's name, such as `theme from`."""
    module: str


def statement_at(nodes: list[Node], start: int) -> list[Node]:
    """Return the tokens that may be part of the statement that begins at `nodes[start]`."""
    return nodes[start : start + MAX_STATEMENT_NODES]


def read_declaration(statement: list[Node]) -> Declaration | None:
    """Split a `const`, `let` or `var` statement into its parts. Return None for any other statement."""
    match statement:
        case [keyword, target, *rest] if keyword in DECLARATION_KEYWORDS and "=" in rest:
            equals = rest.index("=")
            return Declaration(target, annotation=rest[:equals], value=rest[equals + 1 :])
    return None


def read_import(statement: list[Node]) -> ImportStatement | None:
    """Split an `import …` or `export … from` statement into its parts. Return None for any other statement."""
    keyword, *rest = statement
    if keyword not in ("import", "export"):
        return None
    for index, node in enumerate(rest):
        if node in _NEVER_IN_AN_IMPORT or is_group(node, "("):
            return None
        if isinstance(node, String):
            return ImportStatement(clause=rest[:index], module=node.value)
    return None
