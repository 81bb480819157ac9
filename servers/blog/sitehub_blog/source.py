"""What is true of a blog alone: its table, and how a row becomes an article."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from sitehub_blog.blocks import with_patterns
from sitehub_blog.proposal import find_posts, propose_posts
from sitehub_blog.routes import routed_path
from sitehub_core.discovery.sql.recognition import recognise_database
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.sources.sql import Row, RowsByTable, Select, SqlSettings, SqlSource, TableSpec


class BlogSettings(SqlSettings):
    """The settings of a blog."""

    package = "sitehub_blog"

    query: Select = Field(
        "", description="A SELECT that yields the columns of `posts`, for public posts only."
    )

    @property
    def queries(self) -> Mapping[str, str]:
        return {"posts": self.query} if self.query else {}


class BlogSource(SqlSource[BlogSettings]):
    """Reads a blog's posts from its database."""

    settings_class = BlogSettings
    default_name = "技术博客"
    content_type = "article"
    type_words = ("文章", "博客", "博文")
    shapes = (
        TableSpec(
            "posts",
            key="id",
            required=("id", "title", "content"),
            optional=("summary", "url", "updated_at", "tags", "post_type", "slug", "published_at"),
            body="content",
            searched=("title", "summary", "content"),
            tag_lists=("tags",),
            preset_columns=("route",),
        ),
        # Applications keep tags in tables, and no way of joining them into a list works on every engine.
        TableSpec(
            "terms",
            key="post_id",
            required=("post_id", "name", "is_tag"),
            optional=("slug", "place"),
            tag_names=("name",),
            preset_only=True,
        ),
        TableSpec(
            "patterns", key="post_id", required=("post_id", "ref", "body"), body="body", preset_only=True
        ),
    )

    def to_item(self, item_id: str, row: Row, parts: RowsByTable) -> Item:
        term_rows = parts.get("terms", ())
        terms = sorted((term.line("name"), term.flag("is_tag")) for term in term_rows)
        link = routed_path(row, term_rows) if row.line("route") else row.line("url")
        url = row.under_site(link)
        patterns = {pattern.line("ref"): pattern.text("body") for pattern in parts.get("patterns", ())}
        row = replace(row, values={**row.values, "content": with_patterns(row.text("content"), patterns)})
        return Item(
            id=item_id,
            title=row.line("title"),
            content=row.markdown("content", url),
            summary=row.summary("summary", "content"),
            url=url,
            updated_at=row.date("updated_at"),
            published_at=row.date("published_at"),
            tags=row.labels("tags") + tuple(name for name, is_tag in terms if is_tag),
            categories=tuple(name for name, is_tag in terms if not is_tag),
        )

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        return await recognise_database(
            origin, cls.settings_class.package, "a blog", find_posts, propose_posts
        )
