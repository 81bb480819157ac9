"""Small sites that a test can edit in the same way, whatever they are kept in. Items are numbered."""

import json
import secrets
from contextlib import contextmanager, suppress

import pymysql

from tests.sql.sites import SqliteFile, create_posts, engine_of, insert, sessions

LARGE = 100
"""More items than are indexed in the server's own process."""


def site_in(source, request, count=1):
    folder = request.getfixturevalue("tmp_path")
    if source == "markdown":
        return Pages(folder / "pages", count)
    if source == "json":
        return Downloads(folder / "index.json", count)
    if source == "sqlite":
        return Posts(SqliteFile(folder / "site.db"), count)
    return Posts(request.getfixturevalue(source).create_database(), count)


@contextmanager
def moved_away(path):
    away = path.rename(path.with_name("away"))
    try:
        yield
    finally:
        away.rename(path)


class Pages:
    def __init__(self, path, count=1):
        self.path = path
        path.mkdir(parents=True)
        for number in range(1, count + 1):
            self.put(number, "缓存")

    def table(self, **settings):
        return {"kind": "docs", "path": self.path, **settings}

    def id(self, number):
        return f"{number}.md"

    def put(self, number, text, front=""):
        _replace(self.path / self.id(number), f"{front}# 第{number}篇\n\n{text}\n")

    def put_all(self, texts):
        for number, text in texts.items():
            self.put(number, text, front="---\ndate: 2024-03-05\n---\n")

    def away(self):
        return moved_away(self.path)

    def delete(self, number):
        (self.path / self.id(number)).unlink()

    def unpublish(self, number):
        self.put(number, "缓存", front="---\ndraft: true\n---\n")


class Posts:
    """An edit leaves `updated_at` alone."""

    def __init__(self, database, count=1):
        self.database = database
        create_posts(database, *(self._row(number, "缓存") for number in range(1, count + 1)))

    def table(self, **settings):
        query = "SELECT id, title, summary, content, url, updated_at FROM posts WHERE tags = 'public'"
        return {"kind": "blog", "dsn": self.database.reader_dsn, "query": query, **settings}

    def id(self, number):
        return str(number)

    def put(self, number, text):
        self.delete(number)
        insert(self.database, "posts", self._row(number, text))

    def put_all(self, texts):
        """In one transaction, so that an edited row is never seen gone."""
        rows = [tuple(self._row(number, text).values()) for number, text in texts.items()]
        self.database.script(
            f"BEGIN; DELETE FROM posts WHERE id IN ({', '.join(map(str, texts))}); "
            f"INSERT INTO posts ({', '.join(self._row(0, ''))}) VALUES {', '.join(map(repr, rows))}; COMMIT"
        )

    def away(self):
        is_file = isinstance(self.database, SqliteFile)
        return moved_away(self.database.path) if is_file else self.database.server.stopped()

    @contextmanager
    def revoked(self):
        """On MySQL, a grant on a whole database lasts for as long as a connection does."""
        database = self.database
        if engine_of(database) == "mysql":
            database.script(f"REVOKE SELECT ON {database.name}.* FROM reader")
            for session in sessions(database):
                with suppress(pymysql.OperationalError):  # It has just ended.
                    database.script(f"KILL {session}")
        else:
            database.script("REVOKE SELECT ON posts FROM reader")
        try:
            yield
        finally:
            what = f"{database.name}.*" if engine_of(database) == "mysql" else "posts"
            database.script(f"GRANT SELECT ON {what} TO reader")

    def delete(self, number):
        self.database.script(f"DELETE FROM posts WHERE id = {number}")

    def unpublish(self, number):
        self.database.script(f"UPDATE posts SET tags = 'draft' WHERE id = {number}")

    def _row(self, number, text):
        return {
            "id": number,
            "title": f"第{number}篇",
            "content": text,
            "updated_at": "2024-03-05",
            "tags": "public",
        }


class Downloads:
    def __init__(self, path, count=1):
        self.path, self._entries = path, {}
        for number in range(1, count + 1):
            self.put(number, "缓存")

    def table(self, **settings):
        return {"kind": "res", "path": self.path, **settings}

    def id(self, number):
        return f"file{number}"

    def put(self, number, text, **more):
        entry = {"id": self.id(number), "name": f"第{number}篇", "description": text, "key": f"{number}.zip"}
        self._entries[number] = entry | more
        self._save()

    def put_all(self, texts):
        for number, text in texts.items():
            self.put(number, text, updated_at="2024-03-05")

    def away(self):
        return moved_away(self.path)

    def delete(self, number):
        del self._entries[number]
        self._save()

    def unpublish(self, number):
        self.put(number, "缓存", draft=True)

    def _save(self):
        _replace(self.path, json.dumps(list(self._entries.values())))


def _replace(path, text):
    draft = path.with_suffix(".tmp")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def noise(words):
    """Text that neither compresses nor repeats, to make an index large."""
    return " ".join(secrets.token_hex(6) for _ in range(words))
