"""Searching in the database itself, for a site that has no index."""

import html
import json
from collections.abc import Sequence
from datetime import UTC, datetime

from sitehub_core.model.source import CandidateQuery
from sitehub_core.sources.sql import latin1
from sitehub_core.sources.sql.dialect import Column, Dialect
from sitehub_core.sources.sql.schema import MappedTable, Schema, is_storable
from sitehub_core.sources.sql.settings import SqlSettings
from sitehub_core.text.dates import moment

_NEVER = "1 = 0"
_EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
"""Before it, a time stands for none."""
_LIST_PUNCTUATION = ' "[]'


class SearchStatement:
    """Builds the SELECT that finds or counts a query's candidates. Its parameters collect in `dialect`."""

    def __init__(
        self, dialect: Dialect, schema: Schema, settings: SqlSettings, wanted: CandidateQuery
    ) -> None:
        self._dialect = dialect
        self._schema = schema
        self._main = schema.main
        self._settings = settings
        self._wanted = wanted

    def select_candidates(self) -> str:
        """Ids, best first, each with the number of words that it holds.

        The caller drops those with none: a WHERE for that would make the database read every body twice.
        """
        words, key = self._wanted.words, self._dialect.as_id(self._main.key)
        hits = _how_many([self._anywhere(word) for word in words]) or "1"
        order = ["2 DESC"]
        if words and not (self._wanted.newest_first or self._wanted.oldest_first):
            titles = self._main.present(["title"])
            order.append(f"{_how_many([self._within(titles, word) for word in words])} DESC")
        order += self._oldest_first() if self._wanted.oldest_first else self._newest_first()
        order.append("1 DESC")
        return (
            f"SELECT {key}, {hits} FROM {self._main.source} WHERE {' AND '.join(self._filters())} "
            f"ORDER BY {', '.join(order)} LIMIT {max(self._wanted.limit, 0)}"
        )

    def select_count(self) -> str:
        conditions = [*self._filters(), *(self._anywhere(word) for word in self._wanted.words)]
        where = " AND ".join(conditions)
        return f"SELECT COUNT(DISTINCT {self._main.key.sql}) FROM {self._main.source} WHERE {where}"

    def _filters(self) -> list[str]:
        filters = [f"{self._main.key.sql} IS NOT NULL"]
        if tag := self._wanted.tag.strip().lower():
            filters.append(
                _any([self._of_item(each, self._tagged(each, tag)) for each in self._schema.tables])
            )
        if self._wanted.since or self._wanted.until:
            filters.append(self._in_period())
        return filters

    def _newest_first(self) -> list[str]:
        dialect = self._dialect
        return [
            f"{dialect.time_order(time)} {dialect.descending}" for time in self._main.present(["updated_at"])
        ]

    def _oldest_first(self) -> list[str]:
        times = self._main.present(["published_at", "updated_at"])
        alike = [time for time in times if time.type == times[0].type]  # Others cannot be compared.

        def first() -> str:
            cases = [
                f"WHEN {self._from(time, _EARLIEST)} THEN {self._dialect.time_order(time)}" for time in alike
            ]
            return f"CASE {' '.join(cases)} END"

        return [f"({first()}) IS NULL", first()] if times else []

    def _in_period(self) -> str:
        """By the first of the columns that has a date."""
        since, until = self._wanted.since, self._wanted.until
        names = ["published_at", "updated_at"] if until else ["updated_at", "published_at"]
        cases = []
        for time in self._main.present(names):
            within = [
                self._from(time, since or _EARLIEST),
                *([f"NOT ({self._from(time, until)})"] if until else []),
            ]
            cases.append(f"WHEN {self._from(time, _EARLIEST)} THEN {' AND '.join(within)}")
        return f"CASE {' '.join(cases)} ELSE {_NEVER} END" if cases else _NEVER

    def _from(self, column: Column, when: datetime) -> str:
        bound = self._dialect.time_bound(
            column, moment(when, self._settings.zone), self._settings.stored_zone
        )
        return f"{self._dialect.time_order(column)} >= {bound}"

    def _anywhere(self, word: Sequence[str]) -> str:
        conditions, addresses = [], ("url",) if self._wanted.in_addresses else ()
        for table in self._schema.tables:
            spec = table.spec
            in_text = self._within(table.present(spec.tag_names + spec.searched + addresses), word)
            in_lists = self._within(table.present(spec.tag_lists), _with_json_escapes(word))
            conditions.append(self._of_item(table, _any([in_lists, in_text])))
        return _any(conditions)

    def _within(self, columns: Sequence[Column], spellings: Sequence[str]) -> str:
        return self._holds([self._dialect.text(column) for column in columns], spellings)

    def _tagged(self, table: MappedTable, tag: str) -> str:
        """A whole tag is one between commas, once a list's other punctuation is gone."""
        texts = []
        for column in table.present(table.spec.tag_lists):
            text = f"REPLACE({self._dialect.text(column)}, '，', ',')"
            for mark in _LIST_PUNCTUATION:
                text = f"REPLACE({text}, '{mark}', '')"
            texts.append(f"CONCAT(',', {text}, ',')")
        bare = tag.translate(dict.fromkeys(map(ord, _LIST_PUNCTUATION)))
        names = [
            f"CONCAT('\n', TRIM({self._dialect.text(each)}), '\n')"
            for each in table.present(table.spec.tag_names)
        ]
        return _any(
            [
                self._holds(texts, _with_json_escapes([f",{bare},"] if bare else [])),
                self._holds(names, [f"\n{tag}\n"]),
            ]
        )

    def _holds(self, texts: Sequence[str], spellings: Sequence[str]) -> str:
        needles = [spelling for spelling in spellings if is_storable(spelling)]
        if self._settings.repair_latin1:
            needles += [latin1.garbled(needle).lower() for needle in needles]
        if self._settings.escapes_titles:
            needles += [html.escape(needle, quote=False) for needle in needles]
        return _any(
            [self._dialect.holds(text, needle) for text in texts for needle in dict.fromkeys(needles)]
        )

    def _of_item(self, table: MappedTable, condition: str) -> str:
        if table is self._main or condition == _NEVER:
            return condition
        item, owner = self._main.key, table.key
        keys = (item.sql, owner.sql) if item.type == owner.type else map(self._dialect.text, (item, owner))
        return "{} IN (SELECT {} FROM {} WHERE {})".format(*keys, table.source, condition)


def _any(conditions: Sequence[str]) -> str:
    possible = [condition for condition in conditions if condition != _NEVER]
    return f"({' OR '.join(possible)})" if possible else _NEVER


def _how_many(conditions: Sequence[str]) -> str:
    return " + ".join(f"CASE WHEN {condition} THEN 1 ELSE 0 END" for condition in conditions)


def _with_json_escapes(spellings: Sequence[str]) -> list[str]:
    """PHP and Python write a JSON array's Chinese as `\\uXXXX`."""
    return [*spellings, *(json.dumps(spelling)[1:-1] for spelling in spellings)]
