"""Writing a `query` for a schema that no preset knows. A kind says which columns it wants, by their usual names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Fit, Owner
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.database import Database
from sitehub_core.sources.sql.flags import PublicRows, literal

TITLE = "title subject headline 标题"
BODY = (
    "content_md content_markdown body_md body_markdown markdown md_content content body text raw "
    "content_html body_html html message 内容 正文"
)
LINK = "url permalink link"
CATEGORY = "category category_name 分类"
TAGS = "tags tag_list tag_names keywords 标签"
_UPDATED = (
    "updated_at update_at updated updated_on update_time updated_time update_date date_updated modified "
    "modified_at modified_on modified_time modify_time date_modified last_modified last_mod_time gmt_modified edited_at"
)
_PUBLISHED = "published_at published_on published_date publish_at publish_time publish_date pub_date pub_time"
_CREATED = (
    "created_at create_at created created_on create_time created_time create_date created_date date_created "
    "gmt_create date_posted posted_at uploaded_at upload_time timestamp dateline date"
)
_LABEL = "name title display_name label"
_NEVER_CONTENT = frozenset(
    ("draft", "revision", "version", "history", "log", "trash", "deleted", "private", "message", "mail", "email",
     "notification", "ticket", "feedback", "contact", "comment", "user", "template", "fts")
)  # fmt: skip
# A row is no more public than the one of these that it is in.
_CONTAINERS = (
    "category",
    "board",
    "forum",
    "node",
    "section",
    "channel",
    "album",
    "group",
    "space",
    "series",
)
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A table that could hold a kind's items."""

    table: FoundTable
    fit: Fit


def candidates(tables: Sequence[FoundTable], nouns: Sequence[str]) -> Iterator[Candidate]:
    """Tables with a key, less those whose names say that they are not for visitors."""
    for table in tables:
        if table.key and not _NEVER_CONTENT.intersection(table.nouns):
            yield Candidate(table, Fit.LIKELY if table.noun in nouns else Fit.POSSIBLE)


class QueryWriter:
    """Writes the SELECTs of one site. In each, the table that gives the rows is called `t`."""

    def __init__(self, database: Database, tables: Sequence[FoundTable], owner: Owner, base_url: str) -> None:
        self.tables = tables
        self.base_url = base_url
        """Without any pattern of links that came with it."""
        self.is_forum = False
        self._database = database
        self._owner = owner
        self._conditions: dict[str, list[str]] = {}

    def name(self, name: str | None, alias: str = "") -> str:
        quoted = self._database.dialect.quoted(name or "")
        return f"{alias}.{quoted}" if alias else quoted

    def column(self, table: FoundTable, names: str) -> str | None:
        column = table.column(names)
        return self.name(column, "t") if column else None

    async def select(
        self,
        table: FoundTable,
        columns: Mapping[str, str | None],
        *,
        joins: str = "",
        where: Sequence[str] = (),
    ) -> str:
        """The public rows, with those of the columns that were found."""
        listed = ",\n       ".join(f"{sql} AS {name}" for name, sql in columns.items() if sql)
        conditions = [*await self.public(table, "t"), *await self._in_public_containers(table), *where]
        lines = [f"SELECT {listed}", f"FROM {self.name(table.name)} t", joins]
        lines.append("WHERE " + "\n  AND ".join(conditions) if conditions else "")
        return "".join(f"{line}\n" for line in lines if line)

    async def public(self, table: FoundTable, alias: str) -> list[str]:
        """Each table is asked about once, whatever it is called in a statement."""
        if table.name not in self._conditions:
            rows = PublicRows(self._database, self._owner, is_forum=self.is_forum)
            self._conditions[table.name] = await rows.conditions(table, "t")
        mark = self.name("")[0]
        return [each.replace(f"t.{mark}", f"{alias}.{mark}") for each in self._conditions[table.name]]

    async def dates(self, table: FoundTable) -> dict[str, str | None]:
        """A row that was never edited has only the date on which it appeared."""
        names = [name for name in map(table.column, (_UPDATED, _PUBLISHED, _CREATED)) if name]
        if not names:
            return {}
        types = await self._database.describe(f"SELECT * FROM {self.name(table.name)}")
        alike = [self.name(name, "t") for name in names if types[name] == types[names[0]]]
        first = [self.name(name, "t") for name in names[1:] if name != table.column(_UPDATED)]
        updated = f"COALESCE({', '.join(alike)})" if len(alike) > 1 else alike[0]
        return {"updated_at": updated, "published_at": first[0] if first and table.column(_UPDATED) else None}

    def link(self, table: FoundTable) -> str | None:
        """An application's routes are in its code, so only a column or the owner can give them."""
        pattern = self.base_url
        if not _PLACEHOLDER.search(pattern):
            if column := self.column(table, LINK):
                return column
            home = pattern.rstrip("/") or "https://example.com"
            example = f"{home}/{table.noun}s/{{{table.column('slug') or table.key}}}"
            pattern = self._owner.ask(f"What is an item's address, with columns in braces, as in {example}?")
            if not pattern:
                self._owner.warn(
                    f"its links are not known; select a `url` in `query`, or add it with --base-url '{example}'"
                )
                return None
        site = re.match(r"https?://[^/{]+", pattern)
        self.base_url = f"{site[0]}/" if site else self.base_url
        pieces = _PLACEHOLDER.split(pattern[site.end() if site else 0 :])
        if len(pieces) == 1 or not set(pieces[1::2]) <= set(table.columns):
            raise HubError(f"an item's address needs columns in braces, from: {', '.join(table.columns)}")
        parts = (
            self.name(piece, "t") if place % 2 else literal(piece)
            for place, piece in enumerate(pieces)
            if piece
        )
        return f"CONCAT({', '.join(parts)})"

    def category(self, table: FoundTable) -> str | None:
        for container, reference in self._containers(table):
            if label := container.column(_LABEL):
                same = f"{self.name(container.key, 'c')} = {self.name(reference, 't')}"
                return f"(SELECT {self.name(label, 'c')} FROM {self.name(container.name)} c WHERE {same})"
        return self.column(table, CATEGORY)

    async def tag_rows(self, table: FoundTable) -> tuple[str, str, str] | None:
        """For tags in tables of their own: the item's id, the tag's name, and a FROM with its WHERE."""
        tag_tables = [each for each in self.tables if each.noun == "tag" and each.column(f"{_LABEL} tag")]
        for tags in tag_tables:
            label = self.name(tags.column(f"{_LABEL} tag"), "g")
            source = f"{self.name(tags.name)} g"
            item = self.name(tags.reference_to(table), "g") if tags.reference_to(table) else ""
            for link in () if item else self.tables:
                if link is not table and link.reference_to(table) and link.reference_to(tags):
                    same = f"{self.name(link.reference_to(tags), 'l')} = {self.name(tags.key, 'g')}"
                    source += f" JOIN {self.name(link.name)} l ON {same}"
                    item = self.name(link.reference_to(table), "l")
                    break
            if item:
                conditions = [f"{label} IS NOT NULL", *await self.public(tags, "g")]
                return item, label, f"FROM {source} WHERE {' AND '.join(conditions)}"
        return None

    async def tag_list(self, table: FoundTable) -> str | None:
        if not (rows := await self.tag_rows(table)):
            return self.column(table, TAGS)
        item, label, source = rows
        joined = self._database.dialect.comma_list.format(label)
        return f"(SELECT {joined} {source} AND {item} = {self.name(table.key, 't')})"

    def _containers(self, table: FoundTable) -> Iterator[tuple[FoundTable, str]]:
        for other in self.tables:
            if other.noun in _CONTAINERS and not other.reference_to(table):
                reference = table.reference_to(other)
                if reference:
                    yield other, reference

    async def _in_public_containers(self, table: FoundTable) -> list[str]:
        conditions = []
        for container, reference in self._containers(table):
            if public := await self.public(container, "c"):
                column, key = self.name(reference, "t"), self.name(container.key, "c")
                allowed = f"SELECT {key} FROM {self.name(container.name)} c WHERE {' AND '.join(public)}"
                conditions.append(f"({column} IS NULL OR {column} IN ({allowed}))")
        return conditions
