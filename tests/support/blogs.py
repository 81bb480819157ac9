"""Small made-up sites, for tests that are about the gateway or the search and not about a source."""

import sqlite3
from contextlib import asynccontextmanager, closing

from tests.support.hub import open_hub, write_config

_COLUMNS = ("id", "title", "summary", "content", "url", "updated_at", "published_at", "tags")

FILLER = "清晨的街道很安静，路边的早点铺刚刚开门，行人三三两两地走过。"
"""A sentence about nothing that any test searches for."""


def post(title, content="", **columns):
    return {"title": title, "content": content, **columns}


def blog_site(file, posts, **settings):
    """A blog on SQLite. Posts are numbered from 1, in order."""
    rows = [
        [({"id": number} | row).get(column) for column in _COLUMNS] for number, row in enumerate(posts, 1)
    ]
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(f"CREATE TABLE posts (id INTEGER PRIMARY KEY, {', '.join(_COLUMNS[1:])})")
        database.executemany(f"INSERT INTO posts VALUES ({', '.join('?' * len(_COLUMNS))})", rows)
    return {"kind": "blog", "dsn": f"sqlite:///{file.name}", **settings}


@asynccontextmanager
async def hub_of(folder, sites, *, site_settings=None, **settings):
    """A gateway over one blog for each entry of `sites`, a mapping of codes to posts."""
    tables = {
        code: blog_site(folder / f"{code}.db", posts, **site_settings or {}) for code, posts in sites.items()
    }
    async with open_hub(write_config(folder, tables, **settings)) as hub:
        yield hub
