"""Writing a `query` for a schema that no preset knows. A kind says which columns it wants, by their usual names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sitehub_core.discovery.sql.covering import Trait, covering_ids, value_of
from sitehub_core.discovery.sql.interview import Interview
from sitehub_core.discovery.sql.public_rows import Content, PublicRows
from sitehub_core.discovery.sql.reader import TableReader
from sitehub_core.discovery.sql.references import LABEL, TAGS, References
from sitehub_core.discovery.sql.ties import Tie, column_for_any_row
from sitehub_core.discovery.sql.zones import DEFAULT_ZONE, ask_for_zone, stores_utc, zone_named
from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Fit, Owner
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.conditions import least_offset, literal
from sitehub_core.sources.sql.database import Database
from sitehub_core.text.words import word_set

TITLE = "title subject headline"
BODY = (
    "content_md content_markdown body_md body_markdown markdown md_content content body text raw "
    "content_html body_html html message"
)
_LINK = "url permalink link"
_CATEGORY = "category category_name"
_CATEGORY_KEYS = "category_id cate_id cat_id sort_id category"
_TAG_LIST = "tags tag_list tag_names keywords 标签"
_UPDATED = (
    "updated_at update_at updated updated_on update_time updated_time update_date updated_date date_updated "
    "modified modified_at modified_on modified_time modify_time date_modified last_modified last_mod_time "
    "gmt_modified edited_at last_updated last_posted_at lastpost"
)
_PUBLISHED = "published_at published_on published_date publish_at publish_time publish_date pub_date pub_time"
_CREATED = (
    "post_time post_date created_at create_at created created_on create_time created_time create_date "
    "created_date date_created gmt_create date_posted posted_at inserted_at uploaded_at upload_time "
    "uploaded_time date_available add_time creation_date timestamp dateline date"
)
_NEVER_CONTENT = word_set(
    "draft revision version history log trash deleted private message mail email notification ticket feedback "
    "contact comment user template fts"
)
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_LIST_OF_IDS = re.compile(r"[\d,{} ]*")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A table that could hold a kind's items."""

    table: FoundTable
    fit: Fit


@dataclass(frozen=True, slots=True)
class TagRows:
    """Tags in a table of their own, as SQL."""

    item_id: str
    name: str
    rows: str
    """A FROM with its WHERE."""
    of_item: str
    """The condition that picks one item's rows."""


def candidates(tables: Sequence[FoundTable], nouns: Sequence[str]) -> Iterator[Candidate]:
    """Tables with a key, less those whose names say that they are not for visitors."""
    for table in tables:
        if table.key and not _NEVER_CONTENT.intersection(table.nouns):
            yield Candidate(table, Fit.LIKELY if table.noun in nouns else Fit.POSSIBLE)


def holds_whole_threads(table: FoundTable) -> bool:
    """Whether the table has both questions and their answers, told apart by a type."""
    counts_answers = table.column("acount answer_count answers_count selchildid accepted_answer_id")
    return bool(counts_answers and table.column("parent_id") and table.column("type type_id"))


def lacks_links(settings: Mapping[str, object]) -> bool:
    """Whether these settings hold a proposed query that selects no link. `QueryWriter.link` has then said so."""
    query = settings.get("query")
    selects = query.values() if isinstance(query, dict) else [query]
    return bool(query) and not any(" AS url" in str(select) for select in selects)


class QueryWriter:
    """Writes the SELECTs of one site. A kind calls `examine` before it asks for any part of them."""

    def __init__(self, database: Database, tables: Sequence[FoundTable], owner: Owner, base_url: str) -> None:
        self.reader = TableReader(database)
        self.references = References(tables)
        self.interview = Interview(owner)
        self.base_url = base_url
        """Without any pattern of links that came with it."""
        self.timezone = ""
        """The zone of dates that have no offset, if it is known."""
        self.body_format = ""
        """What the bodies are written in, if `auto` would not tell."""
        self._owner = owner
        self._public: PublicRows
        self._content: Content
        self._item_rows = ""

    async def examine(self, content: Content, *, asks_for_zone: bool) -> None:
        """Settle which rows are public, and the zone of their dates. Raises if a doubt stays open.

        Without `asks_for_zone`, the zone is asked for only if something else was.
        """
        self._content = content
        # Until the zone is known, times count as UTC, which in China is late and never early.
        await self._find_public_rows(timedelta())
        self.interview.conclude()
        self.timezone = await self._zone(content.items, may_ask=asks_for_zone or self.interview.had_doubts)
        if self.timezone and (offset := least_offset(zone_named(self.timezone))):
            await self._find_public_rows(offset)

    def column(self, table: FoundTable, names: str) -> str | None:
        """The first of these columns that the table has, as SQL."""
        column = table.column(names)
        return self.reader.name(table, column) if column else None

    def public(self, table: FoundTable) -> list[str]:
        return self._public.conditions(table)

    def public_replies(self) -> list[str]:
        """The further conditions on a forum's posts, which do not hold for a thread's first."""
        return self._public.of_replies

    def select(
        self,
        table: FoundTable,
        columns: Mapping[str, str | None],
        *,
        joins: str = "",
        where: Sequence[str] = (),
    ) -> str:
        """The public rows, with those of the columns that were found. The items' SELECT is written first."""
        listed = ",\n       ".join(f"{sql} AS {name}" for name, sql in columns.items() if sql)
        conditions = [*self.public(table), *where]
        lines = [f"FROM {self.reader.name(table)}", joins]
        if conditions:
            lines.append("WHERE " + "\n  AND ".join(conditions))
        rows = "".join(f"{line}\n" for line in lines if line)
        self._item_rows = self._item_rows or rows
        return f"SELECT {listed}\n{rows}"

    async def dates(self, table: FoundTable) -> dict[str, str | None]:
        """A row that was never edited has only the date on which it appeared."""
        columns = [await self.reader.column(table, name) for name in _date_columns(table)]
        if not columns:
            return {}
        alike = [column.sql for column in columns if column.type == columns[0].type]
        updated = f"COALESCE({', '.join(alike)})" if len(alike) > 1 else alike[0]
        has_both = table.column(_UPDATED) and len(columns) > 1
        return {"updated_at": updated, "published_at": columns[1].sql if has_both else None}

    async def not_postdated(self, table: FoundTable) -> list[str]:
        """Where a post has one date, setting that in the future is how it is scheduled."""
        created = table.column(_CREATED)
        if not created or table.column(_PUBLISHED):
            return []
        flag = await self.reader.flag(table, created)
        condition = flag.is_not_future(least_offset(zone_named(self.timezone or DEFAULT_ZONE)))
        return [condition] if condition else []

    def link(self, table: FoundTable) -> str | None:
        """An application's routes are in its code, so only a column or the owner can give them."""
        pattern = self.base_url
        if not _PLACEHOLDER.search(pattern):
            if column := self.column(table, _LINK):
                return column
            home = pattern.rstrip("/") or "https://example.com"
            example = f"{home}/{table.noun}s/{{{table.column('slug') or table.key}}}"
            pattern = self._owner.ask(f"What is an item's address, with columns in braces, as in {example}?")
            if not pattern:
                self._owner.warn(
                    "its items' addresses are not known, so its results have no links and no page is compared "
                    f"with what a visitor sees; pass their pattern, such as --base-url '{example}'"
                )
                return None
        site = re.match(r"https?://[^/{]+", pattern)
        self.base_url = f"{site[0]}/" if site else self.base_url
        pieces = _PLACEHOLDER.split(pattern[site.end() if site else 0 :])
        if len(pieces) == 1 or not set(pieces[1::2]) <= set(table.columns):
            raise HubError(f"an item's address needs columns in braces, from: {', '.join(table.columns)}")
        parts = (
            self.reader.name(table, piece) if place % 2 else literal(piece)
            for place, piece in enumerate(pieces)
            if piece
        )
        return f"CONCAT({', '.join(parts)})"

    async def category(self, table: FoundTable) -> str | None:
        for reference in self._public.containers:
            container = reference.target
            if container.noun not in TAGS and (label := self.column(container, LABEL)):
                joined = await self.reader.join(reference)
                return f"(SELECT {label} FROM {self.reader.name(container)} WHERE {joined})"
        for tie in self._public.filings:
            if rows := await self._labels(tie, of_tags=False):
                return f"(SELECT MIN({rows.name}) {rows.rows} AND {rows.of_item})"
        return self.column(table, _CATEGORY)

    async def tag_rows(self) -> TagRows | None:
        for tie in self._public.filings:
            if rows := await self._labels(tie, of_tags=True):
                return rows
        return None

    async def tag_list(self, table: FoundTable) -> str | None:
        if rows := await self.tag_rows():
            joined = self.reader.dialect.comma_list.format(rows.name)
            return f"(SELECT {joined} {rows.rows} AND {rows.of_item})"
        return await self.tag_column(table)

    async def tag_column(self, table: FoundTable) -> str | None:
        """The column that lists each row's tags by name."""
        column = table.column(_TAG_LIST)
        if not column:
            return None
        lists = [str(value) for value in (await self.reader.flag(table, column)).values if value]
        holds_only_ids = bool(lists) and all(map(_LIST_OF_IDS.fullmatch, lists))
        return None if holds_only_ids else self.reader.name(table, column)

    async def covering_ids(self) -> list[str]:
        """Public items that between them have every served value of each flag, doubted column and container."""
        items, answers = self._content.items, self._content.answers
        name = self.reader.name
        key = name(items, items.key)
        decisive = self._public.judge.decisive
        values = [value_of(flag) for flag in decisive[items.name].values()]
        values += [name(items, each.column) for each in self._public.containers]
        if category := self.column(items, _CATEGORY_KEYS):  # The account may not see its table.
            values.append(category)
        traits = [Trait(value, key, f"FROM {name(items)}") for value in dict.fromkeys(values)]
        for tie in self._public.filings:
            if tie.other:
                item_id = name(tie.table, tie.reference.column)
                traits.append(Trait(name(tie.table, tie.other.column), item_id, f"FROM {name(tie.table)}"))
        if answers and (thread := self.references.between(answers, items)):
            rows = f"FROM {name(answers)} WHERE {' AND '.join(['1 = 1', *self.public(answers)])}"
            item_id = name(answers, thread.column)
            traits += [Trait(value_of(flag), item_id, rows) for flag in decisive[answers.name].values()]
        return await covering_ids(self.reader.database, f"SELECT {key} {self._item_rows}", traits)

    async def _find_public_rows(self, utc_offset: timedelta) -> None:
        self._public = PublicRows(self.reader, self.references, self.interview, self._content, utc_offset)
        await self._public.examine()

    async def _zone(self, items: FoundTable, *, may_ask: bool) -> str:
        for column in _date_columns(items):
            flag = await self.reader.flag(items, column)
            if not flag.holds_zoneless_times:
                continue
            if stores_utc(items, column, self.references.tables):
                return "UTC"
            if not may_ask:
                return ""
            latest = await self.reader.database.fetch(
                f"SELECT MAX({flag.column.sql}) FROM {self.reader.name(items)}"
            )
            return ask_for_zone(self._owner, f"{items.name}.{column}", latest[0][0])
        return ""

    async def _labels(self, tie: Tie, *, of_tags: bool) -> TagRows | None:
        """The public names of the tags, or of the other containers, that a table gives the items."""
        link = tie.table
        named = tie.other.target if tie.other else link
        label = self.column(named, f"{LABEL} tag")
        is_polymorphic = tie.reference.column == column_for_any_row(link)
        if not label or is_polymorphic or (named.noun in TAGS) != of_tags:
            return None
        source = self.reader.name(link)
        conditions = [f"{label} IS NOT NULL", *self.public(link)]
        if tie.other:
            source += f" JOIN {self.reader.name(named)} ON {await self.reader.join(tie.other)}"
            conditions += self.public(named)
        item_id = self.reader.name(link, tie.reference.column)
        rows = f"FROM {source} WHERE {' AND '.join(conditions)}"
        return TagRows(item_id, label, rows, await self.reader.join(tie.reference))


def _date_columns(table: FoundTable) -> list[str]:
    """Those of the last edit, of publication and of creation that the table has, in that order."""
    return [name for name in map(table.column, (_UPDATED, _PUBLISHED, _CREATED)) if name]
