"""Write the `query` setting for a database that belongs to no known application.

Each kind of site (blog, forum, gallery) has its own `proposal.py`, which picks the columns and calls `QueryWriter`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from sitehub_core.discovery.sql.interview import Interview
from sitehub_core.discovery.sql.public_rows import ContentTables, PublicRows
from sitehub_core.discovery.sql.references import LABEL_COLUMNS, TAG_NOUNS, References
from sitehub_core.discovery.sql.relations import Relation, find_polymorphic_key
from sitehub_core.discovery.sql.sample_items import SampledColumn, find_covering_ids, grouping_sql
from sitehub_core.discovery.sql.table_reader import TableReader
from sitehub_core.discovery.sql.time_zones import DEFAULT_ZONE, ask_for_zone, parse_zone, stores_utc
from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Owner
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.conditions import literal, min_utc_offset
from sitehub_core.sources.sql.database import Database

# The usual names of a column, best first, in the form that `TableInfo.column` takes.
_URL_COLUMNS = "url permalink link"
_CATEGORY_NAME_COLUMNS = "category category_name"
_CATEGORY_KEY_COLUMNS = "category_id cate_id cat_id sort_id category"
_TAG_LIST_COLUMNS = "tags tag_list tag_names keywords 标签"
_UPDATED_COLUMNS = (
    "updated_at update_at updated updated_on update_time updated_time update_date updated_date date_updated "
    "modified modified_at modified_on modified_time modify_time date_modified last_modified last_mod_time "
    "gmt_modified edited_at last_updated last_posted_at lastpost"
)
_PUBLISHED_COLUMNS = (
    "published_at published_on published_date publish_at publish_time publish_date pub_date pub_time"
)
_CREATED_COLUMNS = (
    "post_time post_date created_at create_at created created_on create_time created_time create_date "
    "created_date date_created gmt_create date_posted posted_at inserted_at uploaded_at upload_time "
    "uploaded_time date_available add_time creation_date timestamp dateline date"
)

_COLUMN_IN_BRACES = re.compile(r"\{([^{}]*)\}")  # {slug}
_SCHEME_AND_HOST = re.compile(r"https?://[^/{]+")
_LIST_OF_IDS = re.compile(r"[\d,{} ]*")  # 1,2,3 or {1,2,3}


@dataclass(frozen=True, slots=True)
class LabelQuery:
    """The pieces of a SELECT that reads the names of items' tags or categories through a join table."""

    item_id_sql: str
    name_sql: str
    from_clause: str
    """The FROM clause, with a WHERE clause that keeps only the public names."""
    item_condition: str
    """The SQL condition that correlates the subquery with the outer query, by matching the item's id."""

    def subquery(self, expression: str) -> str:
        """Write a subquery that evaluates an SQL aggregate, such as `MIN(name)`, over one item's tags or categories."""
        return f"(SELECT {expression} {self.from_clause} AND {self.item_condition})"


class QueryWriter:
    """Writes the SELECT statements that read one site's public rows. Call `analyse` before writing any SELECT."""

    def __init__(self, database: Database, tables: Sequence[TableInfo], owner: Owner, base_url: str) -> None:
        self.reader = TableReader(database)
        self.references = References(tables)
        self.interview = Interview(owner)
        self.base_url = base_url
        """The site's base URL.

        It may start out as a pattern such as `https://a.com/{slug}`, which `url_sql` then cuts to `https://a.com`.
        """
        self.timezone = ""
        """The time zone of dates that have no offset. Empty if it is not known."""
        self.body_format = ""
        """The markup language of the items' text. Empty if the `auto` format can detect it."""
        self.selects_url = False
        """Whether the SELECT for the items has a `url` column."""
        self._owner = owner
        self._public_rows: PublicRows
        self._content: ContentTables
        self._items_from_clause = ""

    async def analyse(self, content: ContentTables, *, always_ask_zone: bool) -> None:
        """Work out which rows are public, and the time zone of their dates.

        Raise `HubError` if the site's owner does not answer a question about which rows are public. Unless
        `always_ask_zone` is set, the owner is asked for the time zone only if some other question has already been
        asked.
        """
        self._content = content
        # Until the zone is known, times count as UTC. In China a scheduled post then appears late, and never early.
        await self._find_public_rows(timedelta())
        self.interview.raise_if_unanswered()

        may_ask = always_ask_zone or self.interview.has_asked
        self.timezone = await self._find_zone(content.items, may_ask=may_ask)
        if not self.timezone:
            return
        utc_offset = min_utc_offset(parse_zone(self.timezone))
        if utc_offset:
            await self._find_public_rows(utc_offset)

    def column_sql(self, table: TableInfo, names: str) -> str | None:
        """Return the quoted name of the first column in `names` that a table has. `names` is a space-separated list."""
        column = table.column(names)
        if not column:
            return None
        return self.reader.sql_name(table, column)

    def key_sql(self, table: TableInfo) -> str:
        """Return the quoted name of a table's key column, such as `"posts"."id"`."""
        return self.reader.sql_name(table, table.key)

    def public_conditions(self, table: TableInfo) -> list[str]:
        """Return the SQL conditions that a row of a table must meet to be public."""
        return self._public_rows.conditions_for(table)

    def reply_conditions(self) -> list[str]:
        """Return the extra SQL conditions on a forum's replies, which do not apply to the first post of a thread."""
        return self._public_rows.reply_conditions

    def write_select(
        self,
        table: TableInfo,
        columns: Mapping[str, str | None],
        *,
        joins: str = "",
        where: Sequence[str] = (),
    ) -> str:
        """Write a SELECT of a table's public rows.

        `columns` maps each output column's alias to its SQL expression. An alias that maps to None is left out. Call
        this for the items' table before any other table, since `find_covering_ids` reuses the FROM and WHERE clauses of
        the first call.
        """
        selected = [f"{sql} AS {alias}" for alias, sql in columns.items() if sql]
        from_clause = f"FROM {self.reader.sql_name(table)}\n"
        if joins:
            from_clause += f"{joins}\n"
        conditions = [*self.public_conditions(table), *where]
        if conditions:
            from_clause += "WHERE " + "\n  AND ".join(conditions) + "\n"
        if not self._items_from_clause:
            self._items_from_clause = from_clause
            self.selects_url = bool(columns.get("url"))
        return "SELECT " + ",\n       ".join(selected) + "\n" + from_clause

    async def date_columns(self, table: TableInfo) -> dict[str, str | None]:
        """Return the SQL for a row's `updated_at` and `published_at`, by alias, or `{}` if the table has no dates."""
        columns = [await self.reader.read_column(table, name) for name in _find_date_columns(table)]
        if not columns:
            return {}

        # A row that was never edited has only the date on which it appeared.
        latest, *earlier = columns
        fallbacks = [column.sql for column in earlier if column.type == latest.type]
        updated_at = latest.sql
        if fallbacks:
            updated_at = f"COALESCE({latest.sql}, {', '.join(fallbacks)})"

        published_at = None
        if earlier and table.column(_UPDATED_COLUMNS):
            published_at = earlier[0].sql
        return {"updated_at": updated_at, "published_at": published_at}

    async def exclude_future_posts(self, table: TableInfo) -> list[str]:
        """Return an SQL condition that a post's creation date is not in the future, or `[]` if none is needed.

        In a table with no publication date, a post is scheduled by setting its creation date in the future.
        """
        created_column = table.column(_CREATED_COLUMNS)
        if not created_column or table.column(_PUBLISHED_COLUMNS):
            return []
        flag = await self.reader.read_flag(table, created_column)
        zone = parse_zone(self.timezone or DEFAULT_ZONE)
        condition = flag.is_not_future(min_utc_offset(zone))
        return [condition] if condition else []

    def url_sql(self, table: TableInfo) -> str | None:
        """Return the SQL for the URL of an item's page, or None if the URL is not known.

        An application's routes are in its code and not in its database. So the URL comes from a pattern in
        `base_url`, or else from a column, or else from a pattern that the site's owner is asked for.
        """
        if _COLUMN_IN_BRACES.search(self.base_url):
            return self._translate_url_pattern(table, self.base_url)
        url_column = self.column_sql(table, _URL_COLUMNS)
        if url_column:
            return url_column
        pattern = self._ask_for_url_pattern(table)
        if not pattern:
            return None
        return self._translate_url_pattern(table, pattern)

    async def category_sql(self, table: TableInfo) -> str | None:
        """Return the SQL for the name of an item's category, from a foreign key, a join table or a plain column."""
        for reference in self._public_rows.container_keys:
            container = reference.target
            name_sql = self.column_sql(container, LABEL_COLUMNS)
            if name_sql and container.noun not in TAG_NOUNS:
                join = await self.reader.join_condition(reference)
                return f"(SELECT {name_sql} FROM {self.reader.sql_name(container)} WHERE {join})"
        categories = await self._find_label_query(of_tags=False)
        if categories:
            return categories.subquery(f"MIN({categories.name_sql})")
        return self.column_sql(table, _CATEGORY_NAME_COLUMNS)

    async def find_tag_query(self) -> LabelQuery | None:
        """Return the SQL pieces that read the items' tags from a separate table, or None if there is no such table."""
        return await self._find_label_query(of_tags=True)

    async def tags_sql(self, table: TableInfo) -> str | None:
        """Return the SQL for an item's tags as one comma-separated text, from a table of tags or from a column."""
        tags = await self.find_tag_query()
        if tags:
            return tags.subquery(self.reader.dialect.comma_list.format(tags.name_sql))
        return await self.tag_column_sql(table)

    async def tag_column_sql(self, table: TableInfo) -> str | None:
        """Return the quoted name of the column that lists each row's tags by name. A list of ids does not count."""
        column = table.column(_TAG_LIST_COLUMNS)
        if not column:
            return None
        flag = await self.reader.read_flag(table, column)
        tag_lists = [str(value) for value in flag.values if value]
        if tag_lists and all(_LIST_OF_IDS.fullmatch(tag_list) for tag_list in tag_lists):
            return None
        return self.reader.sql_name(table, column)

    async def find_covering_ids(self) -> list[str]:
        """Return the ids of a few public items that cover every category, every tag, and every value of each flag.

        A flag is a column that may hide a row, such as `status`. `add` opens these items' web pages first, to check
        that a visitor can read them.
        """
        columns = [
            *self._sampled_item_columns(),
            *self._sampled_join_columns(),
            *self._sampled_answer_columns(),
        ]
        public_ids_sql = f"SELECT {self.key_sql(self._content.items)} {self._items_from_clause}"
        return await find_covering_ids(self.reader.database, public_ids_sql, columns)

    def _sampled_item_columns(self) -> list[SampledColumn]:
        """Return the columns of the items' table that might hide an item, such as `status` and `category_id`."""
        items = self._content.items
        flags = self._public_rows.columns.flags_by_table[items.name]
        expressions = [grouping_sql(flag) for flag in flags.values()]
        for reference in self._public_rows.container_keys:
            expressions.append(self.reader.sql_name(items, reference.column))
        # The database account may not see the table of categories, and then no foreign key was found.
        category_key = self.column_sql(items, _CATEGORY_KEY_COLUMNS)
        if category_key:
            expressions.append(category_key)
        from_clause = f"FROM {self.reader.sql_name(items)}"
        return [SampledColumn(sql, self.key_sql(items), from_clause) for sql in dict.fromkeys(expressions)]

    def _sampled_join_columns(self) -> list[SampledColumn]:
        """Return the column of each join table, such as `post_tags.tag_id`, that gives an item a tag or category."""
        columns = []
        for relation in self._public_rows.memberships:
            if relation.other:
                container_id = self.reader.sql_name(relation.table, relation.other.column)
                item_id = self.reader.sql_name(relation.table, relation.reference.column)
                from_clause = f"FROM {self.reader.sql_name(relation.table)}"
                columns.append(SampledColumn(container_id, item_id, from_clause))
        return columns

    def _sampled_answer_columns(self) -> list[SampledColumn]:
        """Return the columns of a forum's table of answers that might hide an answer."""
        answers = self._content.answers
        if not answers:
            return []
        thread_key = self.references.between(answers, self._content.items)
        if not thread_key:
            return []
        is_public = " AND ".join(["1 = 1", *self.public_conditions(answers)])
        from_clause = f"FROM {self.reader.sql_name(answers)} WHERE {is_public}"
        item_id = self.reader.sql_name(answers, thread_key.column)
        flags = self._public_rows.columns.flags_by_table[answers.name]
        return [SampledColumn(grouping_sql(flag), item_id, from_clause) for flag in flags.values()]

    async def _find_public_rows(self, utc_offset: timedelta) -> None:
        """Work out the SQL conditions for public rows, taking stored times to be `utc_offset` ahead of UTC."""
        self._public_rows = PublicRows(
            self.reader, self.references, self.interview, self._content, utc_offset
        )
        await self._public_rows.analyse()

    async def _find_zone(self, items: TableInfo, *, may_ask: bool) -> str:
        """Return the time zone of a table's dates, or "" if the zone is unknown or the dates carry their own."""
        for column in _find_date_columns(items):
            flag = await self.reader.read_flag(items, column)
            if not flag.holds_zoneless_times:
                continue
            if stores_utc(items, column, self.references.tables):
                return "UTC"
            if not may_ask:
                return ""
            select = f"SELECT MAX({flag.column.sql}) FROM {self.reader.sql_name(items)}"
            [(latest_value,)] = await self.reader.database.fetch(select)
            return ask_for_zone(self._owner, f"{items.name}.{column}", latest_value)
        return ""

    def _ask_for_url_pattern(self, table: TableInfo) -> str:
        """Ask the site's owner for the pattern of the items' URLs. With no answer, warn and return ""."""
        home = self.base_url.rstrip("/") or "https://example.com"
        column = table.column("slug") or table.key
        example = f"{home}/{table.noun}s/{{{column}}}"
        pattern = self._owner.ask(f"What is an item's address, with columns in braces, as in {example}?")
        if not pattern:
            self._owner.warn(
                "its items' addresses are not known, so its results have no links and no page is compared "
                f"with what a visitor sees; pass their pattern, such as --base-url '{example}'"
            )
        return pattern

    def _translate_url_pattern(self, table: TableInfo, pattern: str) -> str:
        """Translate a URL pattern such as `https://a.com/posts/{slug}` into SQL: `CONCAT('/posts/', slug)`.

        The pattern's scheme and host become `base_url`.
        """
        path_pattern = pattern
        scheme_and_host = _SCHEME_AND_HOST.match(pattern)
        if scheme_and_host:
            self.base_url = f"{scheme_and_host[0]}/"
            path_pattern = pattern[scheme_and_host.end() :]

        columns = _COLUMN_IN_BRACES.findall(path_pattern)
        if not columns or not set(columns) <= set(table.columns):
            raise HubError(f"an item's address needs columns in braces, from: {', '.join(table.columns)}")

        arguments = []
        # Splitting gives literal text and column names by turns.
        for index, piece in enumerate(_COLUMN_IN_BRACES.split(path_pattern)):
            is_column = index % 2 == 1
            if is_column:
                arguments.append(self.reader.sql_name(table, piece))
            elif piece:
                arguments.append(literal(piece))
        return f"CONCAT({', '.join(arguments)})"

    async def _find_label_query(self, *, of_tags: bool) -> LabelQuery | None:
        """Return the SQL pieces that read items' tags, or else their categories, from the first suitable join table."""
        for relation in self._public_rows.memberships:
            label_table = relation.other.target if relation.other else relation.table
            holds_tags = label_table.noun in TAG_NOUNS
            is_polymorphic = relation.reference.column == find_polymorphic_key(relation.table)
            name_sql = self.column_sql(label_table, f"{LABEL_COLUMNS} tag")
            if name_sql and holds_tags == of_tags and not is_polymorphic:
                return await self._write_label_query(relation, name_sql)
        return None

    async def _write_label_query(self, relation: Relation, name_sql: str) -> LabelQuery:
        """Write the SQL pieces that read the public tags or categories which one join table gives to items."""
        join_table = relation.table
        source = self.reader.sql_name(join_table)
        conditions = [f"{name_sql} IS NOT NULL", *self.public_conditions(join_table)]
        if relation.other:
            label_table = relation.other.target
            join = await self.reader.join_condition(relation.other)
            source += f" JOIN {self.reader.sql_name(label_table)} ON {join}"
            conditions += self.public_conditions(label_table)
        return LabelQuery(
            item_id_sql=self.reader.sql_name(join_table, relation.reference.column),
            name_sql=name_sql,
            from_clause=f"FROM {source} WHERE {' AND '.join(conditions)}",
            item_condition=await self.reader.join_condition(relation.reference),
        )


def _find_date_columns(table: TableInfo) -> list[str]:
    """Return a table's columns for the dates of the last edit, of publication and of creation, in that order."""
    columns = [table.column(names) for names in (_UPDATED_COLUMNS, _PUBLISHED_COLUMNS, _CREATED_COLUMNS)]
    return [column for column in columns if column]
