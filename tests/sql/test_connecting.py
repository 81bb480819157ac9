"""Logins, sockets, TLS and PgBouncer."""

import asyncio
import os
import secrets
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.parse import quote

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from sitehub_blog import BlogSource
from sitehub_core import SourceError
from tests.sql.sites import SERVERS, create_posts, engine_of, found, on
from tests.support.daemon import Daemon
from tests.support.programs import find_program
from tests.support.servers import MariaDb, MySql, Postgres
from tests.support.sources import versions_of

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


def new_account(database, password, *, may_read=True):
    user = f"u{secrets.token_hex(4)}"
    if engine_of(database) == "mysql":
        database.script(f"CREATE USER {user} IDENTIFIED BY '{password}'; CREATE TABLE {user} (id INT)")
        database.script(f"GRANT SELECT ON {user} TO {user}")
    else:
        database.script(f"CREATE ROLE {user} LOGIN PASSWORD '{password}'")
    if may_read:
        database.script(f"GRANT SELECT ON posts TO {user}")
    return user


@on(*SERVERS)
@pytest.mark.parametrize("password", ["p@ss#w/1?", "100%密码"])
async def test_an_odd_password_works_raw_and_encoded(database, connect, password):
    create_posts(database, {"id": 1})
    # A new account's first login with no TLS is what takes RSA on MySQL 8.
    encoded = (
        database.server.dsn(new_account(database, password), password, database.name) + "?sslmode=disable"
    )
    for dsn in (encoded, encoded.replace(quote(password, safe=""), password)):
        assert await found(connect(BlogSource, dsn)) == ["1"]


@on(*SERVERS)
async def test_a_refusal_names_its_cause_and_no_password(database, connect):
    create_posts(database)
    user = new_account(database, "hunter2", may_read=False)
    for password, name, cause in [
        ("hunter3", database.name, "refused the login"),
        ("hunter2", "nowhere", "has no such database"),
        ("hunter2", database.name, "does not let this account read `posts`"),
    ]:
        with pytest.raises(SourceError, match=cause) as caught:
            await versions_of(connect(BlogSource, database.server.dsn(user, password, name)))
        assert "hunter" not in f"{caught.value} {caught.value.__cause__}"


@on(*SERVERS)
@pytest.mark.skipif(os.name != "posix", reason="needs Unix sockets")
async def test_a_socket_needs_no_host(database, connect):
    create_posts(database, {"id": 1})
    server = database.server
    socket = server.socket if engine_of(database) == "mysql" else server.socket_folder
    dsn = f"{database.reader_dsn.replace(server.host, '')}?socket={socket}"
    assert await found(connect(BlogSource, dsn)) == ["1"]


def write_certificate(path):
    """A self-signed certificate for 127.0.0.1, and its key, in one file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={path.stem}")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    path.chmod(0o600)
    if os.name == "posix":
        os.chown(path, path.parent.stat().st_uid, -1)
    return path


def require_tls(server):
    pem = write_certificate(server.folder / "server.pem")
    server.stop()
    if isinstance(server, MySql):
        server.options = (f"--ssl-cert={pem}", f"--ssl-key={pem}", "--require-secure-transport=ON")
        server.check_ready = lambda: server.connect(ssl={"verify_mode": False}).close()
    else:
        server.options = ("--ssl=on", f"--ssl_cert_file={pem}", f"--ssl_key_file={pem}")
        (server.folder / "data" / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
    server.start()
    return pem


@pytest.mark.parametrize("server_class", [MySql, MariaDb, Postgres])
async def test_tls_is_used_when_offered_and_checked_when_asked(server_class, connect, tmp_path):
    async def outcome(options, host="127.0.0.1"):
        try:
            return await found(
                connect(BlogSource, f"{database.reader_dsn.replace(server.host, host)}?{options}")
            )
        except SourceError as error:
            return str(error)

    with server_class(*(["--tls-version="] if server_class is MySql else [])) as server:
        database = server.create_database()
        create_posts(database, {"id": 1})
        assert await outcome("") == ["1"]
        assert "the server does not offer it" in await outcome("sslmode=require")

        ours, other = require_tls(server), write_certificate(tmp_path / "other.pem")
        for options in ("", "sslmode=require", f"sslrootcert={ours}", f"sslmode=verify-full&ssl_ca={ours}"):
            assert await outcome(options) == ["1"]
        assert "is not trusted" in await outcome(f"sslrootcert={other}")
        assert "is not trusted" in await outcome("sslmode=verify-full")
        assert "mismatch" in await outcome(f"sslmode=verify-full&sslrootcert={ours}", host="localhost")
        assert "cannot be read" in await outcome(f"sslrootcert={tmp_path / 'absent.pem'}")
        assert "sslmode" in await outcome("sslmode=disable")


class PgBouncer(Daemon):
    """Transaction pooling, with every client sharing one server connection."""

    refuses_root = True

    def __init__(self, upstream):
        super().__init__()
        self.upstream = upstream

    def prepare(self):
        (self.folder / "users").write_text(f'"{self.upstream.reader}" "{self.upstream.reader_password}"\n')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={self.upstream.host} port={self.upstream.port}\n"
            f"[pgbouncer]\nlisten_addr = {self.host}\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        )

    def command(self):
        return [find_program("pgbouncer"), "pgbouncer.ini"]


async def test_two_hubs_share_pgbouncer_and_leave_its_sessions_as_they_were(postgres, connect):
    import asyncpg

    database = postgres.create_database()
    create_posts(database, {"id": 1, "title": "甲"}, {"id": 2, "title": "乙"})
    with PgBouncer(postgres) as bouncer:
        dsn = database.reader_dsn.replace(f":{postgres.port}/", f":{bouncer.port}/")
        first, second = (connect(BlogSource, dsn) for _ in range(2))
        searches = [found(source, word) for source in (first, second) for word in "甲乙" * 10]
        assert await asyncio.gather(*searches) == [["1"], ["2"]] * 20
        with pytest.raises(SourceError, match="refused the login"):
            await found(connect(BlogSource, dsn.replace(postgres.reader_password, "wrong")))
        application = await asyncpg.connect(dsn, statement_cache_size=0)
        left = [
            await application.fetchval(f"SHOW {name}")
            for name in ("transaction_read_only", "statement_timeout")
        ]
        await application.close()
    assert left == ["off", "0"]
