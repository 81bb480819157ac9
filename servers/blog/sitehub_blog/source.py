"""The settings and source of a blog: which tables it reads, and how their rows become an article."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from sitehub_blog.typecho_routes import build_post_path
from sitehub_blog.wordpress_patterns import expand_patterns
from sitehub_core.drafts.settings import DraftingSiteSettings
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.sources.sql import Row, RowsByTable, Select, SqlSettings, SqlSource, TableSpec


class BlogSettings(SqlSettings, DraftingSiteSettings):
    """The settings of a blog that is read from a database."""

    package = "sitehub_blog"

    query: Select = Field(
        "", description="A SELECT that yields the columns of `posts`, for public posts only."
    )

    @property
    def queries(self) -> Mapping[str, str]:
        """The owner's SELECT for the table `posts`, if the `query` setting gives one."""
        return {"posts": self.query} if self.query else {}


class BlogSource(SqlSource[BlogSettings]):
    """Reads a blog's posts from its database."""

    settings_class = BlogSettings
    default_name = "技术博客"
    content_type = "article"
    draft_kind = "post"
    type_words = ("文章", "博客", "博文")
    table_specs = (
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
        # WordPress's synced patterns: a row for each pattern that a post may include.
        TableSpec(
            "patterns", key="post_id", required=("post_id", "ref", "body"), body="body", preset_only=True
        ),
    )

    def to_item(self, item_id: str, row: Row, parts: RowsByTable) -> Item:
        """Build an article from a post's row, with its tags, categories and synced patterns."""
        terms = parts.get("terms", ())
        tags = sorted(term.line("name") for term in terms if term.boolean("is_tag"))
        categories = sorted(term.line("name") for term in terms if not term.boolean("is_tag"))
        url = _post_url(row, terms)
        row = _with_patterns_expanded(row, parts.get("patterns", ()))
        return Item(
            id=item_id,
            title=row.line("title"),
            content=row.markdown("content", url),
            summary=row.summary("summary", "content"),
            url=url,
            updated_at=row.date("updated_at"),
            published_at=row.date("published_at"),
            tags=(*row.labels("tags"), *tags),
            categories=tuple(categories),
        )

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Find the blogs in a database that `add` was given: known applications, and tables that look like posts."""
        from sitehub_blog.proposal import find_posts, propose_posts
        from sitehub_core.discovery.sql.recognition import recognise_database

        return await recognise_database(
            origin, cls.settings_class.package, "a blog", find_posts, propose_posts
        )


def _post_url(post: Row, terms: Sequence[Row]) -> str | None:
    """Return a post's URL, from its column `url` or, for Typecho, by filling in the URL pattern in `route`."""
    if post.line("route"):
        return post.resolve_url(build_post_path(post, terms))
    return post.url("url")


def _with_patterns_expanded(post: Row, pattern_rows: Sequence[Row]) -> Row:
    """Return a copy of a post's row in which WordPress's synced patterns have been expanded in the content."""
    patterns = {pattern.line("ref"): pattern.text("body") for pattern in pattern_rows}
    content = expand_patterns(post.text("content"), patterns)
    return replace(post, values={**post.values, "content": content})
