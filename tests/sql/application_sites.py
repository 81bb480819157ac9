"""The made-up databases in the shapes of real applications, and what the tests of their presets share."""

from pathlib import Path

from tests.sql.sites import load_all

BASE = "https://site.example/bbs"


def load_application(database, name):
    script = (Path(__file__).parent / "applications" / f"{name}.sql").read_text(encoding="utf-8")
    database.script(f"SET sql_mode = '';\n{script}")  # As the applications do.
    return database


async def served(source):
    """Each item by its id, once it is known that none holds text marked LEAK."""
    items = await load_all(source)
    assert "LEAK" not in repr(items)
    return {int(item.id): item for item in items}


def limited_account(database, *tables):
    """The DSN of a MySQL account that may read only these tables."""
    user = f"only_{database.name}"
    database.script(f"DROP USER IF EXISTS {user}; CREATE USER {user} IDENTIFIED BY 'secret'")
    database.script(";".join(f"GRANT SELECT ON {table} TO {user}" for table in tables))
    return database.server.dsn(user, "secret", database.name)
