"""Other tests trust these promises of the servers that they start."""

import os
import subprocess
import sys
from pathlib import Path

import asyncpg
import psutil
import pymysql
import pytest
import redis

from tests.support.servers import Postgres, Redis

pytestmark = pytest.mark.slow


ROOT = Path(__file__).parent.parent


def test_the_mysql_reader_can_only_select(mysql):
    database = mysql.create_database()
    database.script("CREATE TABLE notes (body TEXT); INSERT INTO notes VALUES ('缓存🚀')")
    login = {"user": mysql.reader, "password": mysql.reader_password, "database": database.name}
    with pymysql.connect(host=mysql.host, port=mysql.port, **login) as link, link.cursor() as cursor:
        cursor.execute("SELECT body FROM notes")
        assert cursor.fetchall() == (("缓存🚀",),)
        for statement in ["DELETE FROM notes", "CREATE TABLE more (id INT)"]:
            with pytest.raises(pymysql.OperationalError, match="denied"):
                cursor.execute(statement)


@pytest.mark.anyio
async def test_the_postgres_reader_can_only_select(postgres):
    database = postgres.create_database()
    database.script("CREATE TABLE notes (body text); INSERT INTO notes VALUES ('缓存🚀')")
    link = await asyncpg.connect(database.reader_dsn)
    assert await link.fetchval("SELECT body FROM notes") == "缓存🚀"
    for statement in ["DELETE FROM notes", "CREATE TABLE more (id int)"]:
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await link.execute(statement)
    await link.close()


def test_a_restart_keeps_the_address_and_the_data():
    with Postgres() as server:
        database = server.create_database()
        database.script("CREATE TABLE notes AS SELECT 7 AS id")
        for end in [server.stop, server.kill]:
            end()
            with pytest.raises(ConnectionRefusedError):
                database.sql("SELECT 1")
            server.start()
            assert database.sql("SELECT id FROM notes") == [(7,)]


def test_a_frozen_server_answers_only_once_it_is_thawed():
    with Redis() as server, redis.Redis.from_url(server.url, socket_timeout=0.2) as impatient:
        with server.frozen(), pytest.raises(redis.TimeoutError):
            impatient.ping()
        server.check_ready()


def test_a_frozen_server_does_not_outlive_a_run_that_is_killed(redis_server):
    script = (
        "from tests.support.servers import Redis; server = Redis().__enter__(); server.freeze();"
        "print(server.pid, server.folder, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, **pipes) as run:
        pid, folder = run.stdout.readline().strip().split(" ", 1)
        server = psutil.Process(int(pid))
        run.kill()
        run.stdout.read()  # Ends when the watcher, which shares this pipe, has done its work.
    assert not server.is_running() or server.status() == psutil.STATUS_ZOMBIE
    assert not Path(folder).exists()


@pytest.mark.parametrize(("ci", "outcome"), [("", "2 skipped"), ("true", "1 failed, 1 error")])
def test_a_missing_program_skips_with_its_reason_except_in_ci(tmp_path, ci, outcome):
    (tmp_path / "test_it.py").write_text(
        "import pytest\n"
        "from tests.support.programs import find_program\n"
        "@pytest.fixture\n"
        "def program(): find_program('no-such-program')\n"
        "def test_in_a_fixture(program): pass\n"
        "def test_in_the_body(): find_program('no-such-program')\n"
    )
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-ra",
        "-p",
        "tests.conftest",
        f"--rootdir={tmp_path}",
        tmp_path,
    ]
    done = subprocess.run(
        command, cwd=ROOT, env={**os.environ, "CI": ci, "PYTEST_ADDOPTS": ""}, capture_output=True, text=True
    )
    assert outcome in done.stdout
    assert "no-such-program is not on PATH" in done.stdout
