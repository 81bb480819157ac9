"""Find a blog's posts in a database that belongs to no known application, and propose a `query` for them."""

from collections.abc import Iterator, Sequence

from sitehub_core.discovery.sql.item_tables import (
    BODY_COLUMNS,
    TITLE_COLUMNS,
    ItemTable,
    find_item_tables,
    holds_questions_and_answers,
)
from sitehub_core.discovery.sql.public_rows import ContentTables
from sitehub_core.discovery.sql.query_writer import QueryWriter
from sitehub_core.discovery.sql.references import References
from sitehub_core.sources.sql.catalogue import TableInfo

_POST_NOUNS = ("post", "blogpost", "article", "entry", "blog", "news", "story", "note")
_THREAD_NOUNS = ("thread", "discussion", "question")
_SUMMARY_COLUMNS = "summary excerpt abstract description intro digest"


def find_posts(tables: Sequence[TableInfo]) -> Iterator[ItemTable]:
    """Yield the tables that could hold a blog's posts: those with a key, a title and a text."""
    references = References(tables)
    for candidate in find_item_tables(tables, _POST_NOUNS):
        table = candidate.table
        has_title_and_text = table.column(TITLE_COLUMNS) and table.column(BODY_COLUMNS)
        if has_title_and_text and not _holds_forum_posts(table, references):
            yield candidate


async def propose_posts(writer: QueryWriter, posts: TableInfo) -> str:
    """Write the SELECT that reads a blog's public posts from the table `posts`."""
    await writer.analyse(ContentTables(posts), always_ask_zone=False)
    columns = {
        "id": writer.key_sql(posts),
        "title": writer.column_sql(posts, TITLE_COLUMNS),
        "summary": writer.column_sql(posts, _SUMMARY_COLUMNS),
        "content": writer.column_sql(posts, BODY_COLUMNS),
        "url": writer.url_sql(posts),
        **await writer.date_columns(posts),
        "tags": await writer.tags_sql(posts),
    }
    is_not_scheduled = await writer.exclude_future_posts(posts)
    return writer.write_select(posts, columns, where=is_not_scheduled)


def _holds_forum_posts(table: TableInfo, references: References) -> bool:
    """Return whether a table holds the posts of a forum.

    A forum post is public only if its thread is. A blog's query does not check threads, so it must not read them.
    """
    if holds_questions_and_answers(table):
        return True
    for reference in references.from_table(table).values():
        if reference.target.noun in _THREAD_NOUNS and not reference.is_self_reference:
            return True
    return False
