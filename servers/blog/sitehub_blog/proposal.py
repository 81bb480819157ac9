"""Finding a blog's posts in a schema of the owner's own."""

from collections.abc import Iterator, Sequence

from sitehub_core.discovery.sql.proposal import BODY, TITLE, Candidate, QueryWriter, candidates
from sitehub_core.sources.sql.catalogue import FoundTable

_NOUNS = ("post", "blogpost", "article", "entry", "blog", "news", "story", "note", "文章")
_SUMMARY = "summary excerpt abstract description intro digest 摘要"


def find_posts(tables: Sequence[FoundTable]) -> Iterator[Candidate]:
    return (
        each for each in candidates(tables, _NOUNS) if each.table.column(TITLE) and each.table.column(BODY)
    )


async def propose_posts(writer: QueryWriter, posts: FoundTable) -> str:
    await writer.public(posts, "t")  # Which rows are public is the first thing to ask.
    columns = {
        "id": writer.name(posts.key, "t"),
        "title": writer.column(posts, TITLE),
        "summary": writer.column(posts, _SUMMARY),
        "content": writer.column(posts, BODY),
        "url": writer.link(posts),
        **await writer.dates(posts),
        "tags": await writer.tag_list(posts),
    }
    return await writer.select(posts, columns)
