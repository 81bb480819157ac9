"""Finding a blog's posts in a schema of the owner's own."""

from collections.abc import Iterator, Sequence

from sitehub_core.discovery.sql.proposal import (
    BODY,
    TITLE,
    Candidate,
    QueryWriter,
    candidates,
    holds_whole_threads,
)
from sitehub_core.discovery.sql.public_rows import Content
from sitehub_core.discovery.sql.references import References
from sitehub_core.sources.sql.catalogue import FoundTable

_NOUNS = ("post", "blogpost", "article", "entry", "blog", "news", "story", "note")
_THREADS = ("thread", "discussion", "question")
_SUMMARY = "summary excerpt abstract description intro digest"


def find_posts(tables: Sequence[FoundTable]) -> Iterator[Candidate]:
    references = References(tables)
    for each in candidates(tables, _NOUNS):
        has_text = each.table.column(TITLE) and each.table.column(BODY)
        if has_text and not _is_of_forum(each.table, references):
            yield each


def _is_of_forum(posts: FoundTable, references: References) -> bool:
    """A forum's posts are only as public as their threads, which a blog knows nothing of."""
    owners = (each.target for each in references.of(posts).values() if not each.is_parent)
    return holds_whole_threads(posts) or any(owner.noun in _THREADS for owner in owners)


async def propose_posts(writer: QueryWriter, posts: FoundTable) -> str:
    await writer.examine(Content(posts), asks_for_zone=False)
    columns = {
        "id": writer.reader.name(posts, posts.key),
        "title": writer.column(posts, TITLE),
        "summary": writer.column(posts, _SUMMARY),
        "content": writer.column(posts, BODY),
        "url": writer.link(posts),
        **await writer.dates(posts),
        "tags": await writer.tag_list(posts),
    }
    return writer.select(posts, columns, where=await writer.not_postdated(posts))
