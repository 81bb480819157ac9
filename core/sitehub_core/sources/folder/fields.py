"""Parsing the text of front matter into fields: as YAML or JSON, as TOML, or one field at a time if it is broken.

Every value stays text, so `no`, `1.10` and `12:30` stay as they were typed.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

# A key at the start of a line, with its separator: `title: `, `"title" = `, `标题：`.
_KEY = re.compile(r"""^["']?(?P<name>[^\W\d][\w-]{0,40})["']?[ \t]*+[:：=][^\S\n]*+""", re.M)
# YAML takes the ` #3` of `title: 周刊 #3` for a comment, which no author means.
_TITLE_WITH_NUMBER_SIGN = re.compile(r"^(?P<key>title: +)(?P<title>[^\s'\"|>\[].* #\d.*)$", re.M)
_YAML_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
# These limits keep a malicious file from exhausting the stack or the memory.
_MAX_YAML_DEPTH = 20
_MAX_TOML_NESTING_MARKS = 1000
_MAX_VALUES = 200
_MAX_NAME_CHARS = 80


class FrontMatterField(NamedTuple):
    """One field of a page's front matter."""

    name: str
    """The key as `field_name` gives it. A nested key is a path, such as `hero.name` or `features.0.title`."""
    values: tuple[str, ...]
    """The text of the field's scalar, or the texts in its list."""


def field_name(key: str) -> str:
    """Return a front matter key in lower case and without `_` or `-`, so that `pubDate` and `pub_date` are equal."""
    return key.strip().lower().replace("_", "").replace("-", "")


def parse_fields(text: str) -> tuple[list[FrontMatterField], str]:
    """Parse the text of front matter. Return its fields in order, repeats included, and a warning if it is broken."""
    yaml_text = _TITLE_WITH_NUMBER_SIGN.sub(r"\g<key>|-\n  \g<title>", text)
    try:
        return _parse_yaml(yaml_text), ""
    except ValueError as error:
        warning = f"the front matter is not valid YAML ({error}), so it was read field by field"
    try:
        return _parse_toml(text), ""
    except ValueError:
        fields = [FrontMatterField(name, _parse_lone_value(value)) for name, value in split_at_keys(text)]
        return fields, warning


def split_at_keys(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the unparsed value of each top-level field in front matter, whatever its syntax."""
    keys = _KEY.finditer(text)
    key = next(keys, None)
    while key:
        next_key = next(keys, None)
        value_end = next_key.start() if next_key else len(text)
        yield field_name(key["name"]), text[key.end() : value_end]
        key = next_key


def _parse_lone_value(value: str) -> tuple[str, ...]:
    """Parse one field's value from broken front matter: as YAML if possible, or else as its first line of text."""
    first_line = value.partition("\n")[0].strip()
    for attempt in (value.replace("\t", "  "), first_line):
        try:
            return _parse_yaml(f"key: {attempt}")[0].values
        except ValueError:
            continue
    text = _strip_quotes(first_line)
    return (text,) if text else ()


def _strip_quotes(text: str) -> str:
    """Remove the quotes around a value, even if the closing one is missing, unless there is a quote inside too."""
    if len(text) < 2 or not text.startswith(("'", '"')):
        return text
    quote = text[0]
    if quote in text[1:-1]:
        return text
    return text.strip(quote)


def _parse_yaml(text: str) -> list[FrontMatterField]:
    """Parse YAML front matter into fields. Raises `ValueError`, whose message says what is wrong."""
    root = _compose_yaml(text)
    if root is None or root.id != "mapping":
        raise ValueError("a space must follow each colon")
    pairs = [(key, value) for key, value in _pairs_with_merge(root) if key.id == "scalar"]
    if any("：" in key.value for key, _ in pairs):
        raise ValueError("a colon is full-width")

    fields = []
    seen_ids: set[int] = set()
    for key, value in pairs:
        name = field_name(key.value)
        fields.append(FrontMatterField(name, _scalar_texts(value)))
        fields.extend(_nested_fields(name, value, seen_ids))
    return fields


def _compose_yaml(text: str) -> Any:
    """Return the root node of a YAML document. No objects are built, so an alias is never expanded."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        # Composing recurses in C, where too deep a document would crash the process. So check the depth first.
        depth = 0
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > _MAX_YAML_DEPTH:
                raise ValueError("it is nested too deeply")
        return yaml.compose(text, loader)
    except yaml.YAMLError as error:
        position = getattr(error, "problem_mark", None)
        if not position:
            raise ValueError("it holds a control character") from None
        # The parser counts from 0, and from the line after the opening `---`.
        raise ValueError(f"see line {position.line + 2}") from None


def _pairs_with_merge(mapping: Any) -> list[tuple[Any, Any]]:
    """Return the key and value nodes of a YAML mapping, preceded by those that its first `<<` key merges in."""
    pairs: list[tuple[Any, Any]] = mapping.value
    for key, value in pairs:
        if key.value == "<<":
            merged = value.value if value.id == "mapping" else []
            return [*merged, *pairs]
    return pairs


def _nested_fields(parent_name: str, node: Any, seen_ids: set[int]) -> Iterator[FrontMatterField]:
    """Yield a field for each key at any depth inside a YAML node, named by its path, such as `hero.name`.

    `seen_ids` ensures that each node is read once, however many aliases lead to it.
    """
    if node.id == "scalar" or len(parent_name) > _MAX_NAME_CHARS:
        return
    for key, child in _children(node):
        if id(child) in seen_ids:
            continue
        seen_ids.add(id(child))
        name = f"{parent_name}.{field_name(key[:_MAX_NAME_CHARS])}"
        if node.id == "mapping":
            yield FrontMatterField(name, _scalar_texts(child))
        yield from _nested_fields(name, child, seen_ids)


def _children(node: Any) -> list[tuple[str, Any]]:
    """Return the child nodes of a YAML mapping or list, each with its key or its index as text."""
    members = node.value[:_MAX_VALUES]
    if node.id == "sequence":
        return [(str(index), child) for index, child in enumerate(members)]
    return [(key.value, child) for key, child in members if key.id == "scalar"]


def _scalar_texts(node: Any) -> tuple[str, ...]:
    """Return the distinct texts in a YAML value: a scalar, a list of scalars, or a list of such lists."""
    elements = _flatten_once(_flatten_once([node]))
    texts = [element.value for element in elements if _has_text(element)]
    return tuple(dict.fromkeys(texts))


def _flatten_once(nodes: list[Any]) -> list[Any]:
    """Replace each YAML list among the nodes with its elements, keeping at most `_MAX_VALUES` nodes."""
    flattened: list[Any] = []
    for node in nodes:
        room = _MAX_VALUES - len(flattened)
        if room <= 0:
            break
        if node.id == "sequence":
            flattened += node.value[:room]
        else:
            flattened.append(node)
    return flattened


def _has_text(node: Any) -> bool:
    """Return whether a YAML node is a scalar that is neither empty nor null."""
    if node.id != "scalar" or not node.value:
        return False
    is_quoted_or_block = bool(node.style)
    return is_quoted_or_block or node.value not in _YAML_NULLS


def _parse_toml(text: str) -> list[FrontMatterField]:
    """Parse TOML front matter into fields, including the keys of its top-level tables. Raises `ValueError`."""
    nesting_marks = text.count("[") + text.count("{") + text.count(".")
    if nesting_marks > _MAX_TOML_NESTING_MARKS:
        raise ValueError("it is nested too deeply")
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None

    values_by_key = dict(document)
    for table_name, table in document.items():
        if isinstance(table, dict):
            for key, value in table.items():
                values_by_key[f"{table_name}.{key}"] = value
    return [FrontMatterField(field_name(key), _toml_texts(value)) for key, value in values_by_key.items()]


def _toml_texts(value: Any) -> tuple[str, ...]:
    """Return a TOML scalar, or the scalars in a TOML array, as texts."""
    elements = value if isinstance(value, list) else [value]
    return tuple(str(element) for element in elements if not isinstance(element, list | dict))
