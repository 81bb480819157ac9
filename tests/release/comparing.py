"""What a later version has taken away. Each function yields one line for each loss, and none for an addition."""

_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def lost_keys(old, new):
    yield from sorted(_keys(old, "") - _keys(new, ""))


def _keys(value, path):
    """Each key with its type. A site's results are pooled, so that their order does not matter."""
    kind = "number" if type(value) in (int, float) else type(value).__name__
    found = {path} if value is None else {path, f"{path}: {kind}"}
    if isinstance(value, dict):
        for key, item in value.items():
            found |= _keys(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            found |= _keys(item, f"{path}[{item.get('site', '') if isinstance(item, dict) else ''}]")
    return found


def lost_values(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from lost_values(value, new.get(key, "(missing)"), f"{path}.{key}")
    elif old != new:
        yield f"{path} was {old!r}, and is {new!r}"


def lost_inputs(old, new, path=""):
    """What the JSON schema `old` accepts and `new` does not."""

    def choices(schema, root):
        if "$ref" in schema:
            return choices(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
        if parts := schema.get("anyOf") or schema.get("oneOf"):
            return [choice for part in parts for choice in choices(part, root)]
        if isinstance(schema.get("type"), list):
            return [schema | {"type": name} for name in schema["type"]]
        return [schema | {"enum": [schema["const"]]} if "const" in schema else schema]

    def compare(before, after, path):
        for choice in choices(before, old):
            yield from min((list(narrowed(choice, other, path)) for other in choices(after, new)), key=len)

    def narrowed(before, after, path):
        types = before.get("type"), after.get("type")
        if types[1] not in (None, types[0]) and types != ("integer", "number"):
            yield f"{path} no longer takes {types[0] or 'any type'}"
        if "enum" in after:
            lost = [value for value in before.get("enum", ["any value"]) if value not in after["enum"]]
            yield from (f"{path} no longer takes {value}" for value in lost)
        for bounds, loosest in ((_LOWER_BOUNDS, min), (_UPPER_BOUNDS, max)):
            for bound in after.keys() & bounds:
                if bound not in before or loosest(before[bound], after[bound]) != after[bound]:
                    yield f"{path} has a tighter {bound}"
        for name in sorted({*after.get("required", ())} - {*before.get("required", ())}):
            yield f"{path}.{name} is newly required"
        for name, schema in before.get("properties", {}).items():
            if name in after.get("properties", {}):
                yield from compare(schema, after["properties"][name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is gone"
        for part in ("items", "additionalProperties"):
            if isinstance(before.get(part), dict) and isinstance(after.get(part), dict):
                yield from compare(before[part], after[part], f"{path}[]")

    yield from compare(old, new, path)


def lost_names(old, new, path=""):
    """Compares what `probe.py names` prints."""
    for name, before in old.items():
        where = f"{path}.{name}".lstrip(".")
        if (after := new.get(name)) is None:
            yield f"{where} is gone"
            continue
        if before.get("async") != after.get("async"):
            yield f"{where} is no longer called in the same way"
        for base in sorted({*before.get("bases", ())} - {*after.get("bases", ())}):
            yield f"{where} is no longer a {base}"
        for member in sorted({*after.get("abstract", ())} - {*before.get("abstract", ())}):
            yield f"{where}.{member} is newly abstract"
        if "parameters" in before:
            yield from _lost_parameters(before["parameters"], after.get("parameters", {}), where)
        yield from lost_names(before.get("members", {}), after.get("members", {}), where)


def _lost_parameters(old, new, where):
    for name, before in old.items():
        if before["kind"].startswith("VAR_"):
            kept = any(after["kind"] == before["kind"] for after in new.values())
        else:
            after = new.get(name, {})
            kept = after.get("kind") in (before["kind"], "POSITIONAL_OR_KEYWORD")
            kept = kept and (before["kind"] not in _POSITIONAL or after["place"] == before["place"])
        if not kept:
            yield f"{where}({name}) is gone or has moved"
    for name, after in new.items():
        if after["required"] and not old.get(name, {}).get("required"):
            yield f"{where}({name}) is newly required"
