"""The `blog` kind of site, which serves a blog's posts from MySQL, PostgreSQL or SQLite."""

from sitehub_blog.source import BlogSettings, BlogSource

__all__ = ["BlogSettings", "BlogSource"]
