"""deploy/nginx.conf in a real nginx, in front of two replicas."""

import re
import ssl
from contextlib import ExitStack

import pytest
import trustme

from tests.deploy.stack import ROOT
from tests.http.hub import KEYS, post, send, sites_seen, write_hub
from tests.http.issuer import Issuer
from tests.support.daemon import Daemon, free_port
from tests.support.http import HttpServer, open_http
from tests.support.programs import IS_ROOT, find_program

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


class Nginx(Daemon):
    def __init__(self, http_block, port):
        super().__init__(port=port)
        self._http_block = http_block

    def prepare(self):
        scratch = "".join(
            f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        user = "user root;" if IS_ROOT else ""  # Its default, nobody, has no group on Debian.
        main = f"{user} daemon off; master_process off; pid nginx.pid; events {{}}"
        (self.folder / "nginx.conf").write_text(
            f"{main} http {{ access_log off; {scratch}\n{self._http_block} }}"
        )

    def command(self):
        return [find_program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


class Deployment:
    def __init__(self, stack, folder):
        port, authority = free_port(), trustme.CA()
        self.url, self.trusted = f"https://127.0.0.1:{port}/hub", ssl.create_default_context()
        authority.configure_trust(self.trusted)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        self.issuer = stack.enter_context(Issuer())
        auth = {"keys": KEYS, "oauth": {"issuer": self.issuer.url}}
        config = write_hub(folder, http={"public_url": self.url}, auth=auth)
        self.replicas = [stack.enter_context(HttpServer("serve", "--config", config)) for _ in range(2)]
        text = (
            (ROOT / "deploy/nginx.conf").read_text("utf-8").replace("listen 443", f"listen 127.0.0.1:{port}")
        )
        text = text.replace(
            "server 127.0.0.1:8090;", "".join(f"server 127.0.0.1:{r.port};" for r in self.replicas)
        )
        stack.enter_context(
            Nginx(re.sub(r"/etc/ssl/\S+\.pem", (folder / "server.pem").as_posix(), text), port)
        )


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with ExitStack() as stack:
        yield Deployment(stack, tmp_path_factory.mktemp("nginx"))


@pytest.mark.parametrize(("path", "mode"), [("/mcp", "auto"), ("/mcp/", "legacy"), ("/sse", "legacy")])
async def test_a_client_works_through_the_prefix_across_replicas(deployed, path, mode):
    before = [replica.log.count("search_content") for replica in deployed.replicas]
    async with open_http(deployed.url + path, "owner-key", verify=deployed.trusted, mode=mode) as hub:
        assert [await hub.ids("manual", "缓存") for _ in range(4)] == [["page.md"]] * 4
    used = [
        replica.log.count("search_content") > count
        for replica, count in zip(deployed.replicas, before, strict=True)
    ]
    assert sum(used) == (1 if path == "/sse" else 2)


def test_oauth_discovery_and_tokens_use_the_public_address(deployed):
    address = re.search(
        r'resource_metadata="(.*?)"', post(f"{deployed.url}/mcp").headers["www-authenticate"]
    )[1]
    resource = send("GET", address).json()["resource"]
    assert resource == f"{deployed.url}/mcp"
    assert sites_seen(resource, deployed.issuer.token(resource)) == ["manual", "payroll"]


async def test_a_client_outlives_a_replica(deployed):
    async with open_http(f"{deployed.url}/mcp", "owner-key", verify=deployed.trusted, mode="legacy") as hub:
        with deployed.replicas[0].stopped():
            assert [await hub.ids("manual", "缓存") for _ in range(4)] == [["page.md"]] * 4


async def test_sse_keeps_a_prefix_that_the_server_was_never_told_of(tmp_path):
    port = free_port()
    with HttpServer("site", "manual", "--allow-anonymous", "--config", write_hub(tmp_path)) as site:
        location = f"location /a/b/ {{ proxy_pass {site.base_url}/; }}"
        with Nginx(f"server {{ listen 127.0.0.1:{port}; {location} }}", port):
            async with open_http(f"http://127.0.0.1:{port}/a/b/sse") as caller:
                assert (await caller.call("get_content", item_id="page.md"))["title"] == "缓存配置"
