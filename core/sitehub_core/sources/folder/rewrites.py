"""Applying VitePress's `rewrites`, such as `"zh/:rest*": ":rest*"`, which publish a file under another path."""

import posixpath
import re
from collections.abc import Mapping
from itertools import count

# `:name`, `:rest*`, `:rest*/`, `:rest+` or `:rest(.*)`
_PARAMETER = re.compile(r":(?P<name>\w+)(?P<modifier>\*/|\*|\+|\(\.\*\))?")
# `(.*)` or `:rest(.*)`
_WILDCARD_GROUP = re.compile(r"(?P<parameter>:\w+)?\(\.\*\)")
# A target's reference to a group that has no name: `:0` and `$1` both mean the first.
_NUMBERED_REFERENCE = re.compile(r":(?P<from_zero>\d)|\$(?P<from_one>[1-9])")
_UNSUPPORTED_SYNTAX = re.compile(r"[(){}*+?]")
_ANY_SYNTAX = re.compile(r"[:(){}*+?]")


def apply_rewrites(path: str, rewrites: Mapping[str, str]) -> str | None:
    """Return a file's path after the first VitePress rewrite that matches it, or unchanged if none does.

    Return None if a rewrite whose syntax is not supported may match, because the result is then unknown.
    """
    for source, target in rewrites.items():
        if not is_supported_rewrite(source):
            literal_prefix = _ANY_SYNTAX.split(source)[0].rstrip("/")
            if path.startswith(literal_prefix):
                return None
            continue
        match = re.fullmatch(_source_regex(_name_groups(source)), path)
        if match:
            rewritten = _fill_target(_name_groups(target), match.groupdict(""))
            return posixpath.normpath(rewritten).lstrip("/")
    return path


def is_supported_rewrite(source: str) -> bool:
    """Return whether the source pattern of a VitePress rewrite holds only plain text, parameters and `(.*)`."""
    without_parameters = _PARAMETER.sub("", _name_groups(source))
    return not _UNSUPPORTED_SYNTAX.search(without_parameters)


def has_distinct_parameters(source: str) -> bool:
    """Return whether each `:parameter` in the source pattern of a VitePress rewrite has a valid name of its own."""
    names = re.findall(r":(\w+)", source)
    are_distinct = len(set(names)) == len(names)
    return are_distinct and all(name.isidentifier() for name in names)


def _name_groups(pattern: str) -> str:
    """Name the unnamed groups in a rewrite, and the references to them: `(.*)` as `:_0(.*)`, and `$1` as `:_0`."""
    numbers = count()

    def name_group(group: re.Match[str]) -> str:
        parameter = group["parameter"] or f":_{next(numbers)}"
        return f"{parameter}(.*)"

    def name_reference(reference: re.Match[str]) -> str:
        if reference["from_zero"]:
            return f":_{reference['from_zero']}"
        return f":_{int(reference['from_one']) - 1}"

    pattern = _WILDCARD_GROUP.sub(name_group, pattern)
    return _NUMBERED_REFERENCE.sub(name_reference, pattern)


def _source_regex(source: str) -> str:
    """Translate the source pattern of a rewrite into a regex that has a named group for each parameter."""
    regex = ""
    position = 0
    for parameter in _PARAMETER.finditer(source):
        regex += re.escape(source[position : parameter.start()])
        regex += _parameter_regex(parameter["name"], parameter["modifier"])
        position = parameter.end()
    return regex + re.escape(source[position:])


def _parameter_regex(name: str, modifier: str | None) -> str:
    if modifier is None:  # One folder or file name.
        return f"(?P<{name}>[^/]+)"
    if modifier == "*/":  # Any number of folders, even none.
        return f"(?:(?P<{name}>.+)/)?"
    return f"(?P<{name}>.*)"


def _fill_target(target: str, values: Mapping[str, str]) -> str:
    """Replace each parameter in the target pattern of a rewrite with the text that it matched in the source."""

    def fill(parameter: re.Match[str]) -> str:
        value = values.get(parameter["name"], "")
        if parameter["modifier"] == "*/":
            return f"{value}/"
        return value

    return _PARAMETER.sub(fill, target)
