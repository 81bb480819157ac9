"""Fitting arguments to the JSON schema of an outside server's tool. The schema is untrusted, and may be malformed."""

import math
import re
from collections.abc import Mapping
from typing import Any

InputSchema = Mapping[str, Any]
"""The JSON schema of a tool's arguments, or of one argument."""

_INTEGER = re.compile(r"-?[0-9]{1,30}")


def properties_of(schema: InputSchema) -> Mapping[str, Any]:
    """Return the schema of each argument that `schema` declares, by name."""
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def required_names(schema: InputSchema) -> list[str]:
    """Return the names of the arguments that `schema` requires."""
    required = schema.get("required")
    if not isinstance(required, list):
        return []
    return [str(name) for name in required]


def allowed_values(schema: InputSchema, name: str) -> list[Any]:
    """Return the `enum` of the argument `name`, or an empty list if it has none."""
    choices = _resolve(properties_of(schema).get(name), schema).get("enum")
    return choices if isinstance(choices, list) else []


def top_level_name(path: str, schema: InputSchema) -> str:
    """Return the argument that a dotted path starts with: `a` for `a.b`, unless the tool declares `a.b` itself."""
    if path in properties_of(schema):
        return path
    return path.partition(".")[0]


def with_argument(arguments: Mapping[str, Any], path: str, value: Any, schema: InputSchema) -> dict[str, Any]:
    """Return a copy of `arguments` with `value` at a dotted path, in the type that `schema` asks for there."""
    name = top_level_name(path, schema)
    rest = path.removeprefix(name).removeprefix(".")
    argument_schema = _resolve(properties_of(schema).get(name), schema)
    if not rest:
        return {**arguments, name: _coerce(value, argument_schema, schema)}

    nested = arguments.get(name)
    if not isinstance(nested, dict):
        nested = {}
    nested_schema = {"$defs": schema.get("$defs"), **argument_schema}
    return {**arguments, name: with_argument(nested, rest, value, nested_schema)}


def _resolve(schema: Any, root: InputSchema) -> InputSchema:
    """Unwrap a schema: reduce `anyOf: [X, null]` to X, and follow a `$ref`. Generated schemas often use both."""
    if isinstance(schema, dict) and isinstance(schema.get("anyOf"), list):
        choices = [choice for choice in schema["anyOf"] if choice != {"type": "null"}]
        schema = choices[0] if len(choices) == 1 else None
    is_reference = isinstance(schema, dict) and "$ref" in schema
    if is_reference and isinstance(root.get("$defs"), dict):
        name = str(schema["$ref"]).rpartition("/")[2]
        schema = root["$defs"].get(name)
    return schema if isinstance(schema, dict) else {}


def _coerce(value: Any, schema: InputSchema, root: InputSchema) -> Any:
    """Convert a value to the type in `schema`: the id "7" may become 7, ["7"] or [7]."""
    wanted_type = schema.get("type")
    if wanted_type == "array":
        item_type = _resolve(schema.get("items"), root).get("type")
        return [_coerce(value, {"type": item_type}, {})]
    if wanted_type == "string":
        return str(value)
    if wanted_type in ("integer", "number") and _INTEGER.fullmatch(str(value)):
        is_count = isinstance(value, int)  # Ids arrive as text, and must never be lowered.
        maximum = schema.get("maximum", math.inf)
        if is_count and _is_finite_number(maximum):
            return int(min(value, maximum))
        return int(value)
    return value


def _is_finite_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < math.inf
