"""Writes the SQL that searches in the database itself, for a site whose index is turned off or not yet built."""

import html
import json
from collections.abc import Sequence
from datetime import UTC, datetime

from sitehub_core.model.errors import RequestError
from sitehub_core.model.source import CandidateQuery
from sitehub_core.search.retriever import ANSWERS_NOT_READ
from sitehub_core.sources.sql import latin1
from sitehub_core.sources.sql.dialect import Column, Dialect
from sitehub_core.sources.sql.rows import TRUE_SPELLINGS
from sitehub_core.sources.sql.schema import MappedTable, Schema, is_storable
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.text.dates import to_datetime

_NEVER = "1 = 0"
_EARLIEST_DATE = datetime(1970, 1, 2, tzinfo=UTC)
"""A stored time before this one means that the row has no date."""
_LIST_PUNCTUATION = ' "[]'
"""The characters, besides commas, that stand between the tags in a list or a JSON array."""


class SearchStatement:
    """Writes the SELECT that finds or counts the candidates of one search. Its parameters collect in `dialect`."""

    def __init__(
        self, dialect: Dialect, schema: Schema, settings: SqlSettings, query: CandidateQuery
    ) -> None:
        self._dialect = dialect
        self._schema = schema
        self._main = schema.main
        self._settings = settings
        self._query = query

    def select_candidates(self) -> str:
        """Return a SELECT of item ids, best first, each with the number of search words that the item contains.

        The caller drops the items that contain none: a WHERE for that would make the database read every body twice.
        """
        item_id = self._dialect.as_id(self._main.key)
        word_count = _count_true(self._word_conditions()) or "1"
        order = ", ".join(self._candidate_order())
        where = " AND ".join(self._filters())
        limit = max(self._query.limit, 0)
        return f"SELECT {item_id}, {word_count} FROM {self._main.source} WHERE {where} ORDER BY {order} LIMIT {limit}"

    def select_count(self) -> str:
        """Return a SELECT of the number of items that pass the filters and contain every search word."""
        where = " AND ".join([*self._filters(), *self._word_conditions()])
        return f"SELECT COUNT(DISTINCT {self._main.key.sql}) FROM {self._main.source} WHERE {where}"

    def _candidate_order(self) -> list[str]:
        """Return the ORDER BY terms: most words first, then most words in the title, then by date, then by id."""
        query = self._query
        order = ["2 DESC"]
        is_by_date = query.newest_first or query.oldest_first
        if query.words and not is_by_date:
            titles = self._main.columns_named(["title"])
            in_title = [self._columns_contain(titles, spellings) for spellings in query.words]
            order.append(f"{_count_true(in_title)} DESC")
        if query.oldest_first:
            order += self._oldest_first()
        else:
            order += self._newest_first()
        order.append("1 DESC")
        return order

    def _newest_first(self) -> list[str]:
        updated_at = self._main.columns.get("updated_at")
        if updated_at is None:
            return []
        return [f"{self._dialect.time_order(updated_at)} {self._dialect.descending}"]

    def _oldest_first(self) -> list[str]:
        """Return the ORDER BY terms for oldest first, by publication or else last edit, with undated items last."""
        columns = self._main.columns_named(["published_at", "updated_at"])
        if not columns:
            return []
        # Times of different types cannot be compared.
        comparable = [column for column in columns if column.type == columns[0].type]
        return [f"({self._first_date(comparable)}) IS NULL", self._first_date(comparable)]

    def _first_date(self, columns: Sequence[Column]) -> str:
        """Return the SQL for the time in the first of the columns that has a date in the row."""
        cases = []
        for column in columns:
            cases.append(f"WHEN {self._has_date(column)} THEN {self._dialect.time_order(column)}")
        return f"CASE {' '.join(cases)} END"

    def _filters(self) -> list[str]:
        """Return the SQL conditions for the search's tag and date filters."""
        filters = [f"{self._main.key.sql} IS NOT NULL"]
        tag = self._query.tag.strip().lower()
        if tag:
            filters.append(self._item_has_tag(tag))
        if self._query.since or self._query.until:
            filters.append(self._is_in_period())
        if self._query.state:
            filters.append(self._is_in_state(self._query.state))
        return filters

    def _is_in_state(self, state: str) -> str:
        """Return the SQL condition that a question is `unanswered`, `unsolved` or `solved`."""
        answers = next((table for table in self._schema.parts if table.spec.name == "answers"), None)
        if answers is None:
            raise RequestError(ANSWERS_NOT_READ)
        # One null in the list of a NOT IN would make it false for every row.
        is_answer = f"{answers.key.sql} IS NOT NULL"
        if state == "unanswered":
            return f"NOT ({self._item_has_row(answers, is_answer)})"
        is_accepted = _any_of([self._is_true(column) for column in answers.columns_named(["accepted"])])
        is_solved = self._item_has_row(answers, f"{is_answer} AND {is_accepted}")
        if state == "solved":
            return is_solved
        return f"NOT ({is_solved})"

    def _is_true(self, column: Column) -> str:
        """Return the SQL condition that a column holds a value which `Row.boolean` reads as true."""
        if column.type == "number":
            return f"{column.sql} > 0"
        return self._equals_any([column], ["1", *TRUE_SPELLINGS])

    def _is_in_period(self) -> str:
        """Return the SQL condition that an item's date lies between the search's `since` and `until`.

        If the search has an `until`, the date compared is `published_at`, and otherwise it is `updated_at`. If an
        item lacks that date, its other date is used.
        """
        since = self._query.since or _EARLIEST_DATE
        until = self._query.until
        names = ["published_at", "updated_at"] if until else ["updated_at", "published_at"]
        cases = []
        for column in self._main.columns_named(names):
            is_in_period = self._is_at_or_after(column, since)
            if until:
                is_in_period += f" AND NOT ({self._is_at_or_after(column, until)})"
            cases.append(f"WHEN {self._has_date(column)} THEN {is_in_period}")
        if not cases:
            return _NEVER
        return f"CASE {' '.join(cases)} ELSE {_NEVER} END"

    def _has_date(self, column: Column) -> str:
        return self._is_at_or_after(column, _EARLIEST_DATE)

    def _is_at_or_after(self, column: Column, when: datetime) -> str:
        when = to_datetime(when, self._settings.zone)
        bound = self._dialect.time_bound(column, when, self._settings.stored_zone)
        return f"{self._dialect.time_order(column)} >= {bound}"

    def _word_conditions(self) -> list[str]:
        """Return, for each search word, the SQL condition that an item contains it."""
        return [self._item_contains(spellings) for spellings in self._query.words]

    def _item_contains(self, spellings: Sequence[str]) -> str:
        """Return the SQL condition that any searched column of an item, in any table, has one of a word's spellings."""
        conditions = []
        for table in self._schema.tables:
            names = [*table.spec.tag_names, *table.spec.searched]
            if self._query.in_addresses:
                names.append("url")
            in_text = self._columns_contain(table.columns_named(names), spellings)
            tag_lists = table.columns_named(table.spec.tag_lists)
            in_tag_lists = self._columns_contain(tag_lists, _with_json_escapes(spellings))
            conditions.append(self._item_has_row(table, _any_of([in_tag_lists, in_text])))
        return _any_of(conditions)

    def _item_has_tag(self, tag: str) -> str:
        conditions = []
        for table in self._schema.tables:
            row_has_tag = _any_of([self._tag_is_in_list(table, tag), self._tag_is_name(table, tag)])
            conditions.append(self._item_has_row(table, row_has_tag))
        return _any_of(conditions)

    def _tag_is_in_list(self, table: MappedTable, tag: str) -> str:
        """Return the SQL condition that a row's list of tags contains a tag exactly, and not as part of another.

        The list is normalised to the form `,a,b,`, and searched for `,tag,`.
        """
        bare_tag = "".join(character for character in tag if character not in _LIST_PUNCTUATION)
        if not bare_tag:
            return _NEVER
        lists = []
        for column in table.columns_named(table.spec.tag_lists):
            text = f"REPLACE({self._dialect.text(column)}, '，', ',')"
            for character in _LIST_PUNCTUATION:
                text = f"REPLACE({text}, '{character}', '')"
            lists.append(f"CONCAT(',', {text}, ',')")
        return self._texts_contain(lists, _with_json_escapes([f",{bare_tag},"]))

    def _tag_is_name(self, table: MappedTable, tag: str) -> str:
        """Return the SQL condition that a column with a single name, such as `category`, equals the tag."""
        return self._equals_any(table.columns_named(table.spec.tag_names), [tag])

    def _equals_any(self, columns: Sequence[Column], values: Sequence[str]) -> str:
        """Return the SQL condition that one of some columns equals one of some lower-case values, ignoring case."""
        # Line breaks on both sides turn the search for a substring into a test of equality.
        texts = [f"CONCAT('\n', TRIM({self._dialect.text(column)}), '\n')" for column in columns]
        return self._texts_contain(texts, [f"\n{value}\n" for value in values])

    def _columns_contain(self, columns: Sequence[Column], spellings: Sequence[str]) -> str:
        texts = [self._dialect.text(column) for column in columns]
        return self._texts_contain(texts, spellings)

    def _texts_contain(self, texts: Sequence[str], spellings: Sequence[str]) -> str:
        """Return the SQL condition that any of the SQL expressions `texts` contains any of the spellings."""
        needles = self._stored_forms(spellings)
        conditions = []
        for text in texts:
            for needle in needles:
                conditions.append(self._dialect.contains(text, needle))
        return _any_of(conditions)

    def _stored_forms(self, spellings: Sequence[str]) -> list[str]:
        """Return the forms in which the site may have stored some spellings: as they are, garbled or HTML-escaped."""
        forms = [spelling for spelling in spellings if is_storable(spelling)]
        if self._settings.repair_latin1:
            forms += [latin1.garble(form).lower() for form in forms]
        if self._settings.escapes_titles:
            forms += [html.escape(form, quote=False) for form in forms]
        return list(dict.fromkeys(forms))

    def _item_has_row(self, table: MappedTable, condition: str) -> str:
        """Return the SQL condition that an item has a row in `table` that meets `condition`."""
        if table is self._main or condition == _NEVER:
            return condition
        item_key = self._main.key.sql
        row_key = table.key.sql
        if self._main.key.type != table.key.type:
            item_key = self._dialect.text(self._main.key)
            row_key = self._dialect.text(table.key)
        return f"{item_key} IN (SELECT {row_key} FROM {table.source} WHERE {condition})"


def _any_of(conditions: Sequence[str]) -> str:
    """Join SQL conditions with OR, leaving out those that are never true."""
    possible = [condition for condition in conditions if condition != _NEVER]
    if not possible:
        return _NEVER
    return f"({' OR '.join(possible)})"


def _count_true(conditions: Sequence[str]) -> str:
    """Return the SQL for the number of the conditions that are true."""
    return " + ".join(f"CASE WHEN {condition} THEN 1 ELSE 0 END" for condition in conditions)


def _with_json_escapes(spellings: Sequence[str]) -> list[str]:
    """Return some spellings with their JSON-escaped forms, since PHP and Python write Chinese in JSON as `\\uXXXX`."""
    escaped = [json.dumps(spelling)[1:-1] for spelling in spellings]
    return [*spellings, *escaped]
