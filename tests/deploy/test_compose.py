import subprocess
import sys
import tomllib

import asyncpg
import pymysql
import pytest

from tests.deploy.stack import ROOT, SITES, read_services, running
from tests.http.hub import post
from tests.support.http import open_http

pytestmark = [pytest.mark.anyio, pytest.mark.timeout(900), pytest.mark.slow]


@pytest.fixture(scope="module")
def services():
    return read_services()


@pytest.fixture(scope="module")
def stack(services):
    with running(services) as servers:
        yield servers


def test_only_the_gateway_is_published_and_only_on_loopback(services):
    published = [
        (name, port["host_ip"], port["published"], port["target"])
        for name, service in services.items()
        for port in service.get("ports", ())
    ]
    assert published == [("gateway", "127.0.0.1", "8090", 8090)]


def test_one_image_runs_the_hub_without_root_and_every_service_is_checked(services):
    assert sorted(services) == sorted([*SITES, "gateway", "mysql", "postgres", "redis"])
    assert all(service["healthcheck"]["test"] for service in services.values())
    hub = [services[name] for name in [*SITES, "gateway"]]
    assert {(s["image"], s["user"], "--allow-anonymous" in s["command"]) for s in hub} == {
        ("hex-site-hub:local", "10001:10001", True)
    }


def test_the_image_is_built_from_everything_that_the_wheel_needs():
    lines = (ROOT / "Dockerfile").read_text("utf-8").splitlines()
    copied = {
        name
        for line in lines
        if line.startswith("COPY") and "--from" not in line
        for name in line.split()[1:-1]
    }
    let_in = {
        line[1:] for line in (ROOT / ".dockerignore").read_text("utf-8").splitlines() if line.startswith("!")
    }
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    assert copied == let_in >= {project["project"]["readme"], *(path.split("/")[0] for path in packages)}


def test_variables_swap_in_the_owners_sources_and_keys(tmp_path):
    services = read_services(DOCS_DIR=str(tmp_path), MYSQL_DSN="mysql://own/db", SITE_TOKEN="token")
    assert str(tmp_path) in [volume["source"] for volume in services["docs"]["volumes"]]
    assert {services[code]["environment"]["MYSQL_DSN"] for code in ("blog", "gallery")} == {"mysql://own/db"}
    sent = [services["gateway"]["environment"][f"HUB_SITES__{code.upper()}__TOKEN"] for code in SITES]
    assert sent == [services[code]["environment"]["HUB_API_KEYS"] for code in SITES] == ["token"] * 6


async def test_every_site_is_searched_and_read_through_the_gateway(stack):
    async with open_http(stack["gateway"].url) as hub:
        reply = await hub.until(lambda reply: "errors" not in reply, keyword="缓存", limit=1)
        assert sorted(result["site"] for result in reply["results"]) == sorted(SITES)
        for result in reply["results"]:
            item = await hub.call("get_content", site=result["site"], item_id=result["id"])
            assert (item["title"], item["url"][:8]) == (result["title"], "https://")
    with stack["redis"].client() as redis:
        assert redis.dbsize() > 0


def test_each_service_answers_to_its_name_on_the_compose_network(stack):
    names = [*SITES, "gateway"]
    assert [post(stack[name].url, headers={"Host": f"{name}:8090"}).status_code for name in names] == [
        200
    ] * 7


def test_a_proxy_in_front_of_the_gateway_needs_a_key(stack):
    reply = post(stack["gateway"].url, headers={"X-Forwarded-For": "192.0.2.1"})
    assert reply.status_code == 403
    assert "HUB_API_KEYS" in reply.json()["error_description"]


async def test_the_reader_can_only_select(stack):
    login = {"host": "127.0.0.1", "user": "reader", "password": "reader"}
    with pymysql.connect(port=stack["mysql"].port, database="sites", **login) as mysql:
        for statement in ("DELETE FROM posts", "CREATE TABLE made (id INT)"):
            with pytest.raises(pymysql.OperationalError, match="command denied"):
                mysql.query(statement)
    postgres = await asyncpg.connect(port=stack["postgres"].port, database="forum", **login)
    for statement in ("DELETE FROM answers", "CREATE TABLE made (id INT)", "CREATE TEMP TABLE made (id INT)"):
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await postgres.execute(statement)
    await postgres.close()


def test_the_health_check_tells_a_running_site_from_a_stopped_one(services, stack):
    site = stack["res"]
    *_, program = services["res"]["healthcheck"]["test"]
    check = [sys.executable, "-c", program.replace(":8090", f":{site.port}")]
    assert subprocess.run(check).returncode == 0
    with site.stopped():
        assert subprocess.run(check, capture_output=True).returncode == 1
