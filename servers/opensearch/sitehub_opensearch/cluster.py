"""The only requests that reach the cluster. Both read, and every search carries the owner's filter."""

import base64
import json
import ssl
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import anyio

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_opensearch.settings import OpenSearchSettings

if TYPE_CHECKING:
    from opensearchpy import OpenSearch, TransportError

Json = dict[str, Any]

_SHARE_TO_CONNECT = 1 / 3
"""Of a call's time, so that another node can be tried when one has vanished."""
_PARSING_ERRORS = ("parsing_exception", "x_content_parse_exception", "named_object_not_found_exception")


class Cluster:
    """The site's indices, through any node that answers. The client blocks, so it runs in threads."""

    def __init__(self, settings: OpenSearchSettings) -> None:
        self._settings = settings
        self._indices = ",".join(settings.indices)
        self._client: OpenSearch | None = None
        self._opening = threading.Lock()
        self._threads = anyio.CapacityLimiter(MAX_CONNECTIONS)

    async def search(self, query: Json, problems: list[str], preference: str = "", **options: Any) -> Json:
        """Adds to `problems` if the answer is incomplete. One `preference` always asks the same replicas."""
        body = {
            "query": {"bool": {"must": query, "filter": self._settings.filter or ()}},
            "timeout": f"{max(round(self._settings.timeout_s * 1000), 1)}ms",
            "track_total_hits": False,
            **options,
        }
        # As ASCII, because a keyword may hold half of a surrogate pair.
        text, params = json.dumps(body), {"preference": preference} if preference else {}
        reply = await self._ask(lambda client: client.search(index=self._indices, body=text, params=params))
        if "_shards" not in reply:
            raise _not_a_cluster()
        # `failed` leaves out a shard that is on no node at all.
        total, answered = reply["_shards"]["total"], reply["_shards"]["successful"]
        if answered < total:
            problems.append(
                f"{total - answered} of {total} shards failed, so items may be missing; check the cluster's health"
            )
        if reply.get("timed_out"):
            problems.append("the cluster ran out of time, so items may be missing; raise `timeout_s`")
        return reply

    async def field_capabilities(self) -> Json:
        """Unlike the mapping, they are open to an account that may only read."""
        names = ",".join(f"{name},{name}.*" for name in self._settings.fields.named.values())
        if self._settings.filter is None:  # Any other field may then mark a document as private.
            names = "*"
        reply = await self._ask(
            lambda client: client.field_caps(index=self._indices, params={"fields": names})
        )
        if "fields" not in reply:
            raise _not_a_cluster()
        return reply

    def close(self) -> None:
        if self._client:
            self._client.close()

    async def _ask(self, request: Callable[["OpenSearch"], Any]) -> Json:
        return await anyio.to_thread.run_sync(
            self._send, request, limiter=self._threads, abandon_on_cancel=True
        )

    def _send(self, request: Callable[["OpenSearch"], Any]) -> Json:
        from opensearchpy import SerializationError, TransportError

        with self._opening:
            self._client = self._client or _open(self._settings)
        try:
            reply = request(self._client)
        except TransportError as error:
            raise _translated(error) from error
        except SerializationError as error:
            raise _not_a_cluster() from error
        if not isinstance(reply, dict):
            raise _not_a_cluster()
        return reply


def _open(settings: OpenSearchSettings) -> "OpenSearch":
    from opensearchpy import OpenSearch
    from urllib3 import Timeout

    # The client never asks the cluster for its other nodes, so only `hosts` are contacted.
    return OpenSearch(
        [_node(host) for host in settings.hosts],
        headers=_authorization(settings),
        ssl_context=_tls(settings),
        timeout=Timeout(connect=settings.timeout_s * _SHARE_TO_CONNECT, read=settings.timeout_s),
        max_retries=len(settings.hosts),
        retry_on_timeout=len(settings.hosts) > 1,  # Only then does it set a hung node aside.
        retry_on_status=(502, 504),
        pool_maxsize=MAX_CONNECTIONS,
    )


def _node(address: str) -> Json:
    """Spelt out, since the client would take `http://host` to mean port 9200."""
    parts = urlsplit(address)
    is_secure = parts.scheme == "https"
    port = parts.port or (443 if is_secure else 80)
    return {"host": parts.hostname, "port": port, "use_ssl": is_secure, "url_prefix": parts.path.strip("/")}


def _authorization(settings: OpenSearchSettings) -> dict[str, str]:
    if settings.username:
        account = f"{settings.username}:{settings.password.get_secret_value()}"
        return {"authorization": f"Basic {base64.b64encode(account.encode()).decode()}"}
    if settings.api_key:
        return {"authorization": f"ApiKey {settings.api_key.get_secret_value()}"}
    return {"authorization": f"Bearer {settings.token.get_secret_value()}"} if settings.token else {}


def _tls(settings: OpenSearchSettings) -> ssl.SSLContext | None:
    if all(urlsplit(host).scheme == "http" for host in settings.hosts):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise SourceError("`ca_file` cannot be read; give the path of a certificate in PEM") from error
    # The authorities that clusters make for themselves often lack the extensions that this asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        if settings.cert_file:
            # With no password given, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise SourceError(
            "`cert_file` or `key_file` cannot be read; give a certificate and its unencrypted key, in PEM"
        ) from error
    return context


def _translated(error: "TransportError") -> SourceError:
    """The cluster's own words may hold a keyword or an address, so only the error's type is passed on."""
    from opensearchpy import ConnectionError, ConnectionTimeout, SSLError

    if isinstance(error, SSLError):
        return SourceError("TLS with the cluster failed; check `hosts`, `ca_file` and `cert_file`")
    if isinstance(error, ConnectionTimeout):
        return SourceError("the cluster did not answer in time; check its load, or raise `timeout_s`")
    if isinstance(error, ConnectionError):
        return SourceError("no node of the cluster can be reached; check `hosts`, and that they are up")
    status, cause = error.status_code, _root_cause(error.info)
    kind = cause.get("type", f"HTTP {status}")
    if status == 401:
        return RefusedError(
            "the cluster refused the login; check `username` and `password`, `api_key` or `token`"
        )
    if status == 403:
        return RefusedError("the cluster forbids this account to read `indices`; grant it `read` on them")
    if kind in ("index_not_found_exception", "index_closed_exception"):
        return SourceError("the cluster has no such open index; check `indices`")
    if kind in _PARSING_ERRORS:  # The filter is the only syntax that we do not write.
        return SourceError(f"the cluster cannot read `filter` ({cause.get('reason', '')[:200]}); correct it")
    if status == 400 and cause:
        return SourceError(f"the cluster refused the search ({kind}); check `filter` and `fields`")
    if status == 429 or str(status).startswith("5"):
        return SourceError(f"the cluster cannot answer now ({kind}); check its health and load")
    return _not_a_cluster()


def _root_cause(body: object) -> Mapping[str, str]:
    error = body.get("error") if isinstance(body, dict) else None
    return (error.get("root_cause") or [error])[0] if isinstance(error, dict) else {}


def _not_a_cluster() -> SourceError:
    return SourceError("what answers is not OpenSearch or Elasticsearch; check `hosts`")
