"""Cutting one site out of the text of `hub.toml`, without changing any other character.

tomlkit cannot do this: it refuses the slips that `hub.toml` may have, and takes the comments that follow a table
with that table. Here the parser only says where each statement ends, and whose settings the statement holds.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sitehub_core.text.decoding import normalise_text
from sitehub_gateway.config.file import parse_toml
from sitehub_gateway.config.overrides import KeyPath

_BYTE_ORDER_MARK = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r{0,2}\n|\r)|[^\r\n]+")
_MEMBER_END = re.compile("[,}]")


@dataclass(frozen=True, slots=True)
class _Statement:
    """A table's header, a `key = value` with all its lines, a comment, or a blank line."""

    text: str
    table: KeyPath
    """The table that the statement opens or stands in."""
    values: dict[str, Any]
    """What the statement sets in that table."""

    @property
    def is_blank(self) -> bool:
        return not self.text.strip()

    @property
    def is_comment(self) -> bool:
        return self.text.lstrip().startswith("#")

    @property
    def codes(self) -> set[str]:
        """The codes of the sites whose table the statement stands in, or whose settings it holds."""
        match self.table:
            case ():
                return set(self.values.get("sites", ()))
            case ("sites",):
                return set(self.values)
            case ("sites", code, *_):
                return {code}
            case _:
                return set()


def without_site(text: str, code: str) -> str:
    """Return the text of a valid settings file without a site's tables, dotted keys or inline table.

    The comments between a table's header and its last key go with the table. Those above and below it stay.
    """
    body = text.removeprefix(_BYTE_ORDER_MARK)
    start = text.removesuffix(body)
    statements = list(_statements(body))

    kept: list[str] = []
    for index, statement in enumerate(statements):
        if code not in statement.codes:
            kept.append(statement.text)
        elif len(statement.codes) > 1:
            kept.append(_without_member(statement.text, code))
        elif statement.is_comment:
            if not _is_above_own_key(statements[index:], code):
                kept.append(statement.text)
        elif statement.is_blank:
            if not _table_goes_on(statements[index:], code):
                kept.append(statement.text)
        elif _leaves_spare_blank_line(kept, statements[index + 1 :], code):
            kept.pop()
    return start + "".join(kept)


def _statements(text: str) -> Iterator[_Statement]:
    """Split valid TOML into statements. A statement ends at the first line end at which it parses."""
    table: KeyPath = ()
    pending = ""
    for line in _LINE.findall(text):
        pending += line
        values = _parse_or_none(pending)
        if values is None:
            continue
        if pending.lstrip().startswith("["):
            table = _header_keys(values)
            values = {}
        yield _Statement(pending, table, values)
        pending = ""
    if pending:
        yield _Statement(pending, (), {})


def _header_keys(parsed_header: Any) -> KeyPath:
    """Return the keys of a table's header, which parses as `{"sites": {"blog": {}}}`."""
    keys = []
    while isinstance(parsed_header, dict) and parsed_header:
        [(key, parsed_header)] = parsed_header.items()
        keys.append(key)
    return tuple(keys)


def _next_header_or_key(following: list[_Statement]) -> _Statement | None:
    for statement in following:
        if not statement.is_blank and not statement.is_comment:
            return statement
    return None


def _table_goes_on(following: list[_Statement], code: str) -> bool:
    """Return whether the next header or key, past any comments and blank lines, is still the site's."""
    statement = _next_header_or_key(following)
    return statement is not None and code in statement.codes


def _is_above_own_key(following: list[_Statement], code: str) -> bool:
    """Return whether a key of the site comes next. A comment above a sub-table may be another site, switched off."""
    statement = _next_header_or_key(following)
    return statement is not None and code in statement.codes and bool(statement.values)


def _leaves_spare_blank_line(kept: list[str], following: list[_Statement], code: str) -> bool:
    """Return whether a site ends here, and the blank line above it would be doubled or would end the file."""
    if not kept or kept[-1].strip() or _table_goes_on(following, code):
        return False
    return not following or following[0].is_blank


def _without_member(statement: str, code: str) -> str:
    """Return a statement `sites = { … }` without the members that belong to a site."""
    start = statement.index("{") + 1
    opening = statement[:start]
    members = []
    for end in _MEMBER_END.finditer(statement, start):
        member = statement[start : end.start()]
        parsed = _parse_or_none("sites = {" + member + "}")
        if parsed is None:
            continue
        is_last = end.group() == "}"
        if code not in parsed["sites"]:
            members.append(member)
        elif is_last and members:
            space_before_brace = member.removeprefix(member.rstrip())
            members[-1] += space_before_brace
        if is_last:
            return opening + ",".join(members) + statement[end.start() :]
        start = end.end()
    return statement


def _parse_or_none(text: str) -> dict[str, Any] | None:
    try:
        return parse_toml(normalise_text(text))
    except ValueError:
        return None
