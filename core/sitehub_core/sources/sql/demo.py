"""Builds the SQLite file from which a SQL kind of site serves its made-up content under `--demo`."""

import hashlib
import sqlite3
import tempfile
from contextlib import closing
from importlib.resources import files
from pathlib import Path


def build_demo_database(package: str, folder: Path) -> Path:
    """Build a SQLite file in `folder` from a site package's `demo.sql`, unless it exists, and return its path.

    Several processes may do this at once, so the file is built under a temporary name and then moved into place.
    """
    script = (files(package) / "demo.sql").read_text("utf-8")
    script_hash = hashlib.sha256(script.encode()).hexdigest()[:12]
    path = folder.absolute() / f"{package}-{script_hash}.db"
    if path.exists():
        return path

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch) / path.name
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(f"BEGIN;\n{script}\nCOMMIT;")
        try:
            draft.replace(path)
        except PermissionError:
            if not path.exists():  # Windows cannot replace the copy that a quicker process is reading.
                raise
    return path
