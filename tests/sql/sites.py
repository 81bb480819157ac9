"""Small sites on real databases, and the shorthand that the tests of SQL sites share."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sitehub_core.model.source import CandidateQuery, load_items
from tests.support.sources import versions_of

ENGINES = ["mysql", "mariadb", "postgres", "sqlite"]
SERVERS = ["mysql", "mariadb", "postgres"]
MYSQLS = ["mysql", "mariadb"]
SECRET = "内部口径"

POSTS = """CREATE TABLE posts (id {id} PRIMARY KEY, title VARCHAR(200), summary TEXT, content {body},
                               url VARCHAR(200), updated_at {time}, tags {tags}) {options}"""
THREADS = """
CREATE TABLE questions (id INTEGER PRIMARY KEY, title VARCHAR(200), body TEXT, url TEXT, updated_at DATE);
CREATE TABLE answers (id INTEGER PRIMARY KEY, question_id INTEGER, body TEXT, accepted BOOLEAN, score INT);
CREATE TABLE tags (question_id INTEGER, name VARCHAR(50))"""


class SqliteFile:
    """The same methods as a server's database."""

    def __init__(self, path):
        self.path = path
        self.reader_dsn = self.admin_dsn = f"sqlite:///{path}"

    def script(self, statements):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(statements)


def on(*engines):
    """Run a test that takes `database` on these engines only."""
    return pytest.mark.parametrize("database", engines, indirect=True)


def engine_of(database):
    return database.reader_dsn.partition(":")[0]


def create_posts(database, *rows, id="BIGINT", time=None, tags="TEXT", options=""):
    """Each row is a dict of the columns that matter to the test."""
    on_mysql = engine_of(database) == "mysql"
    time = time or ("DATETIME" if on_mysql else "TIMESTAMP")
    body = "LONGTEXT" if on_mysql else "TEXT"
    database.script(POSTS.format(id=id, body=body, time=time, tags=tags, options=options))
    insert(database, "posts", *rows)


def insert(database, table, *rows):
    """As literals, so that the server converts each value to its column's type."""
    on_mysql = engine_of(database) == "mysql"
    mark = "`" if on_mysql else '"'
    statements = ["SET sql_mode = 'NO_BACKSLASH_ESCAPES'"] if on_mysql else []
    for row in rows:
        names = ", ".join(f"{mark}{name}{mark}" for name in row)
        statements.append(f"INSERT INTO {table} ({names}) VALUES ({', '.join(map(_literal, row.values()))})")
    if rows:
        database.script(";\n".join(statements))


def sessions(database):
    """The reader's connections as the server sees them: each id, and whether it is running a statement."""
    if engine_of(database) == "mysql":
        sql = "SELECT id, command = 'Query' FROM information_schema.processlist WHERE user = 'reader' AND db = %s"
    else:
        sql = "SELECT pid, state = 'active' FROM pg_stat_activity WHERE usename = 'reader' AND datname = $1"
    # PostgreSQL lists a connection with a null state until it has finished starting.
    return {session: bool(running) for session, running in database.sql(sql, database.name)}


def schema(name):
    return (Path(__file__).parent / "schemas" / f"{name}.sql").read_text(encoding="utf-8")


def wanted(*words, limit=20, **filters):
    return CandidateQuery(
        tuple((word,) if isinstance(word, str) else word for word in words), limit, **filters
    )


async def found(source, *words, **filters):
    return [item.id for item in await source.candidates(wanted(*words, **filters))]


async def load_all(source):
    return await load_items(source, sorted(await versions_of(source)))


async def assert_serves_only(source, public, every_id):
    """The private rows all say SECRET, and no way of asking finds one."""
    items = await load_items(source, [str(each) for each in every_id])
    assert sorted(await versions_of(source)) == sorted(item.id for item in items) == sorted(public)
    assert SECRET not in repr([items, source.warnings, await source.diagnose()])
    assert await found(source, SECRET) == await found(source, tag=SECRET) == []
    assert (await source.count(wanted(SECRET)), await source.count(wanted())) == (0, len(public))


def _literal(value):
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)
