"""Find the tables that could hold a site's posts, questions or pictures, by the names of tables and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sitehub_core.model.recognition import Fit
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.text.words import word_set

# The usual names of a column, best first, in the form that `TableInfo.column` takes.
TITLE_COLUMNS = "title subject headline"
BODY_COLUMNS = (
    "content_md content_markdown body_md body_markdown markdown md_content content body text raw "
    "content_html body_html html message"
)
_ANSWER_SUMMARY_COLUMNS = "acount answer_count answers_count selchildid accepted_answer_id"

# A table with one of these words in its name is not meant for visitors.
_NON_CONTENT_NOUNS = word_set(
    "draft revision version history log trash deleted private message mail email notification ticket feedback "
    "contact comment user template fts"
)


@dataclass(frozen=True, slots=True)
class ItemTable:
    """A table that could hold a site's posts, questions or pictures, and how likely that is."""

    table: TableInfo
    fit: Fit


def find_item_tables(tables: Sequence[TableInfo], nouns: Sequence[str]) -> Iterator[ItemTable]:
    """Yield the tables that could hold a site's items: those with a key, unless named like `drafts` or `users`.

    A table that is named after one of `nouns`, such as "post", is rated as likely, and any other as possible.
    """
    for table in tables:
        if table.key and _NON_CONTENT_NOUNS.isdisjoint(table.nouns):
            fit = Fit.LIKELY if table.noun in nouns else Fit.POSSIBLE
            yield ItemTable(table, fit)


def holds_questions_and_answers(table: TableInfo) -> bool:
    """Return whether one table holds both a forum's questions and their answers, told apart by a type column."""
    required = (_ANSWER_SUMMARY_COLUMNS, "parent_id", "type type_id")
    return all(table.column(names) for names in required)
