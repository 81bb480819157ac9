"""A real OpenSearch on loopback, with no security plugin.

with OpenSearch() as server:
    index = server.create_index({"title": {"type": "text", "analyzer": "cjk"}})
    index.put({"1": {"title": "缓存"}})
    server.call("POST", f"/{index.name}/_search", {"query": {"match": {"title": "缓存"}}})
"""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from tests.support.daemon import Daemon, free_port
from tests.support.programs import find_program, sibling

_PATIENCE_S = 240


@dataclass(frozen=True)
class Index:
    """One index. What its methods change can be searched when they return."""

    server: "OpenSearch"
    name: str

    def put(self, documents: Mapping[str, Mapping[str, Any]], *, refresh: bool = True) -> None:
        """Add or replace documents, by id."""
        lines = (line for key, source in documents.items() for line in ({"index": {"_id": key}}, source))
        body = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        reply = self.server.call("POST", f"/{self.name}/_bulk?refresh={str(refresh).lower()}", body)
        assert not reply["errors"], next(each for each in reply["items"] if "error" in each["index"])

    def delete(self, key: str) -> None:
        self.server.call("DELETE", f"/{self.name}/_doc/{key}?refresh=true")


class OpenSearch(Daemon):
    """One node. Its options are settings, such as `-Enode.attr.rack=a`."""

    refuses_root = True
    start_s = _PATIENCE_S

    def __init__(self, *options: str, port: int | None = None, heap_mb: int = 256) -> None:
        super().__init__(*options, port=port)
        self.heap_mb = heap_mb
        self.transport_port = free_port()
        self.name = f"node{self.port}"
        self.discovery: Mapping[str, Any] = {"discovery.type": "single-node"}

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"

    def prepare(self) -> None:
        # It writes into its home, which the installed one must be spared.
        program = find_program("opensearch")
        installed = program.resolve().parent.parent
        for name in ("agent", "bin", "lib", "modules"):
            (self.folder / name).symlink_to(installed / name)
        self.run("mkdir", "config", "logs", "plugins", "tmp")
        settings = {
            "node.name": self.name,
            "network.host": self.host,
            "http.port": self.port,
            "transport.port": self.transport_port,
            "cluster.routing.allocation.disk.threshold_enabled": False,
            **self.discovery,
        }
        java_options = [
            f"-Xms{self.heap_mb}m",
            f"-Xmx{self.heap_mb}m",
            "-XX:+UseSerialGC",
            "-Djava.io.tmpdir=${OPENSEARCH_TMPDIR}",
            "-javaagent:agent/opensearch-agent.jar",
            # The optimising compiler slows a start, and pays only under a benchmark's load.
            *(["-XX:TieredStopAtLevel=1"] if self.heap_mb <= 256 else []),
        ]
        config = self.folder / "config"
        (config / "opensearch.yml").write_text(json.dumps(settings))
        (config / "jvm.options").write_text("\n".join(java_options))
        (config / "log4j2.properties").write_text(
            "appender.out.type = Console\nappender.out.name = out\n"
            "rootLogger.level = info\nrootLogger.appenderRef.out.ref = out\n"
        )
        self.env = {
            "OPENSEARCH_HOME": str(self.folder),
            "OPENSEARCH_PATH_CONF": str(config),
            "OPENSEARCH_TMPDIR": str(self.folder / "tmp"),
            "OPENSEARCH_JAVA_OPTS": "",
        }
        if java := sibling(program, "java"):
            self.env |= {"OPENSEARCH_JAVA_HOME": str(java.resolve().parent.parent)}

    def command(self) -> Sequence[str | Path]:
        return [find_program("opensearch")]

    def check_ready(self) -> None:
        super().check_ready()
        self.call("GET", "/_cluster/health?wait_for_events=languid")

    def call(self, method: str, path: str, body: Mapping[str, Any] | str | None = None) -> Any:
        """The reply of a request that must succeed. A body that is text is sent as it is."""
        reply = httpx.request(
            method,
            self.url + path,
            content=body if body is None or isinstance(body, str) else json.dumps(body),
            headers={"content-type": "application/json"},
            timeout=_PATIENCE_S,
            trust_env=False,
            verify=False,  # There is no TLS, and loading the roots takes longer than the request.
        )
        assert reply.is_success, reply.text
        return reply.json()

    def create_index(self, properties: Mapping[str, Any] | None = None, **settings: Any) -> Index:
        """An empty index: of one shard with no replica, unless `settings` say otherwise."""
        index = Index(self, f"site{secrets.token_hex(4)}")
        settings = {"number_of_shards": 1, "number_of_replicas": 0, **settings}
        self.call(
            "PUT", f"/{index.name}", {"settings": settings, "mappings": {"properties": properties or {}}}
        )
        return index


@contextmanager
def cluster(size: int, heap_mb: int = 256) -> Iterator[list[OpenSearch]]:
    """Nodes that have joined each other. Any may be elected manager."""
    nodes = [OpenSearch(heap_mb=heap_mb) for _ in range(size)]
    for node in nodes:
        node.discovery = {
            "discovery.seed_hosts": [f"{each.host}:{each.transport_port}" for each in nodes],
            "cluster.initial_cluster_manager_nodes": [each.name for each in nodes],
        }
    with ExitStack() as stack:
        with ThreadPoolExecutor(size) as pool:  # None is ready until most have started.
            list(pool.map(stack.enter_context, nodes))
        nodes[0].call("GET", f"/_cluster/health?wait_for_nodes={size}&timeout={_PATIENCE_S}s")
        yield nodes
