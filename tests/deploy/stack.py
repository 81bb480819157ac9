"""compose.yaml as local processes: each service's own seed, command and environment, on loopback."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.daemon import HOST, free_port
from tests.support.http import HttpServer
from tests.support.hub import COMMAND
from tests.support.programs import find_program
from tests.support.servers import MySql, Postgres, Redis

ROOT = Path(__file__).parents[2]
SITES = ["blog", "docs", "qa", "res", "weekly", "gallery"]


def read_services(*more_files, **variables):
    """As compose itself reads them, with only these variables set."""
    command = [find_program("docker-compose"), "--env-file", os.devnull, "--file", ROOT / "compose.yaml"]
    command += [part for name in more_files for part in ("--file", ROOT / name)]
    env = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ} | variables
    done = subprocess.run(
        [*command, "config", "--format", "json"], env=env, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


class Container(HttpServer):
    """Only addresses and mounted paths differ from the real one."""

    def __init__(self, service, port, ports):
        super().__init__(port=port)
        self._service, self._ports = service, ports

    def prepare(self):
        self.env = {name: self._local(value) for name, value in self._service["environment"].items()}

    def command(self):
        program, *arguments = self._service["command"]
        assert program == "hex-site-hub"
        arguments[arguments.index("0.0.0.0")] = HOST
        return [*COMMAND, *arguments, "--port", str(self.port)]

    def _local(self, value):
        if not value.startswith("/"):
            return re.sub(
                r"(?<=[/@])([a-z]+:\d+)(?=/)", lambda found: f"{HOST}:{self._ports[found[1]]}", value
            )
        mounts = dict.fromkeys(self._service["tmpfs"], self.folder / "tmp")
        for volume in self._service.get("volumes", ()):
            mounts[volume["target"]] = (self.folder if volume["type"] == "volume" else Path()) / volume[
                "source"
            ]
        [(target, source)] = [mount for mount in mounts.items() if f"{value}/".startswith(f"{mount[0]}/")]
        return str(source) + value.removeprefix(target)


def seed(server, service, database):
    """What the official images do on their first start."""
    server.script(f"CREATE DATABASE {database}")
    for volume in sorted(service["volumes"], key=lambda volume: volume["target"]):
        if volume["target"].startswith("/docker-entrypoint-initdb.d/"):
            server.script(Path(volume["source"]).read_text("utf-8"), database)


@contextmanager
def running(services):
    mysql, postgres = MySql(), Postgres()
    mysql.reader = "unused"  # The seed must make the real one.
    servers = {"mysql": mysql, "postgres": postgres, "redis": Redis(*services["redis"]["command"][1:])}
    ports = {"mysql:3306": mysql.port, "postgres:5432": postgres.port, "redis:6379": servers["redis"].port}
    for name in [*SITES, "gateway"]:
        ports[f"{name}:8090"] = free_port()
        servers[name] = Container(services[name], ports[f"{name}:8090"], ports)
    with ExitStack() as stack:

        def start(*names):
            with ThreadPoolExecutor(len(names)) as pool:
                list(pool.map(stack.enter_context, [servers[name] for name in names]))

        start("mysql", "postgres", "redis")
        seed(mysql, services["mysql"], services["mysql"]["environment"]["MYSQL_DATABASE"])
        seed(postgres, services["postgres"], services["postgres"]["environment"]["POSTGRES_DB"])
        start(*SITES)
        start("gateway")
        yield servers
