"""The connection to a search cluster.

Only two requests are ever sent, `_search` and `_field_caps`. Both only read, and every search carries the owner's
filter.
"""

import base64
import json
import ssl
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import anyio

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_opensearch.settings import OpenSearchSettings

if TYPE_CHECKING:
    from opensearchpy import OpenSearch, TransportError

Json = dict[str, Any]

_CONNECT_TIMEOUT_SHARE = 1 / 3
"""The share of `timeout_s` allowed for connecting, so that another node can be tried when one has vanished."""
_MAX_REASON_CHARS = 200
_MISSING_INDEX_ERRORS = ("index_not_found_exception", "index_closed_exception")
_PARSING_ERRORS = ("parsing_exception", "x_content_parse_exception", "named_object_not_found_exception")
_NOT_A_CLUSTER = "what answers is not OpenSearch or Elasticsearch; check `hosts`"


class Cluster:
    """A client that searches one site's indices, through any configured node that answers.

    The opensearch-py client blocks, so each request runs in a worker thread.
    """

    def __init__(self, settings: OpenSearchSettings) -> None:
        self._settings = settings
        self._indices = ",".join(settings.indices)
        self._client: OpenSearch | None = None
        self._client_lock = threading.Lock()
        self._thread_limiter = anyio.CapacityLimiter(MAX_CONNECTIONS)

    async def search(self, query: Json, problems: list[str], preference: str = "", **options: Any) -> Json:
        """Search the documents that pass the owner's filter, and return the cluster's response.

        If the response is incomplete, the reason is appended to `problems`. Searches with the same `preference` go to
        the same replicas. `options` are further keys of the request's body.
        """
        timeout_ms = max(round(self._settings.timeout_s * 1000), 1)
        request = {
            "query": {"bool": {"must": query, "filter": self._settings.filter or ()}},
            "timeout": f"{timeout_ms}ms",
            "track_total_hits": False,
            **options,
        }
        body = json.dumps(request)  # As ASCII, because a keyword may hold half of a surrogate pair.
        params = {"preference": preference} if preference else {}
        reply = await self._send(lambda client: client.search(index=self._indices, body=body, params=params))
        if "_shards" not in reply:
            raise SourceError(_NOT_A_CLUSTER)
        problems.extend(_reasons_incomplete(reply))
        return reply

    async def field_capabilities(self) -> Json:
        """Fetch the `_field_caps` response, which gives the type of each field that the settings name.

        This API is used because a read-only account may call it, but may not fetch the index's mapping.
        """
        if self._settings.filter is None:
            patterns = "*"  # Without a filter, any other field may mark a document as private.
        else:
            patterns = ",".join(f"{name},{name}.*" for name in self._settings.fields.by_setting.values())
        params = {"fields": patterns}
        reply = await self._send(lambda client: client.field_caps(index=self._indices, params=params))
        if "fields" not in reply:
            raise SourceError(_NOT_A_CLUSTER)
        return reply

    def close(self) -> None:
        """Close the connections to the cluster's nodes."""
        if self._client:
            self._client.close()

    async def _send(self, request: Callable[["OpenSearch"], Any]) -> Json:
        """Run a request of the opensearch-py client in a worker thread, and return the JSON response."""
        return await anyio.to_thread.run_sync(
            self._send_blocking, request, limiter=self._thread_limiter, abandon_on_cancel=True
        )

    def _send_blocking(self, request: Callable[["OpenSearch"], Any]) -> Json:
        from opensearchpy import SerializationError, TransportError

        with self._client_lock:
            if not self._client:
                self._client = _create_client(self._settings)
        try:
            reply = request(self._client)
        except TransportError as error:
            raise _translate_error(error) from error
        except SerializationError as error:
            raise SourceError(_NOT_A_CLUSTER) from error
        if not isinstance(reply, dict):
            raise SourceError(_NOT_A_CLUSTER)
        return reply


def _reasons_incomplete(reply: Json) -> list[str]:
    """Return a message for each reason why a search's response may lack documents."""
    reasons = []
    total = reply["_shards"]["total"]
    # The reply's own `failed` count leaves out a shard that is on no node at all.
    failed = total - reply["_shards"]["successful"]
    if failed > 0:
        reasons.append(
            f"{failed} of {total} shards failed, so items may be missing; check the cluster's health"
        )
    if reply.get("timed_out"):
        reasons.append("the cluster ran out of time, so items may be missing; raise `timeout_s`")
    return reasons


def _create_client(settings: OpenSearchSettings) -> "OpenSearch":
    from opensearchpy import OpenSearch
    from urllib3 import Timeout

    # The client never asks the cluster for its other nodes, so only `hosts` are contacted.
    return OpenSearch(
        [_node_options(host) for host in settings.hosts],
        headers=_authorization_header(settings),
        ssl_context=_create_ssl_context(settings),
        timeout=Timeout(connect=settings.timeout_s * _CONNECT_TIMEOUT_SHARE, read=settings.timeout_s),
        max_retries=len(settings.hosts),
        retry_on_timeout=len(settings.hosts) > 1,  # Only with this does the client set a hung node aside.
        retry_on_status=(HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT),
        pool_maxsize=MAX_CONNECTIONS,
    )


def _node_options(address: str) -> Json:
    """Split a node's URL into the host, port and other options that the opensearch-py client takes.

    If the client were given the URL `http://host` itself, it would connect to port 9200 instead of 80.
    """
    parts = urlsplit(address)
    is_https = parts.scheme == "https"
    default_port = 443 if is_https else 80
    return {
        "host": parts.hostname,
        "port": parts.port or default_port,
        "use_ssl": is_https,
        "url_prefix": parts.path.strip("/"),
    }


def _authorization_header(settings: OpenSearchSettings) -> dict[str, str]:
    if settings.username:
        account = f"{settings.username}:{settings.password.get_secret_value()}"
        encoded_account = base64.b64encode(account.encode()).decode()
        return {"authorization": f"Basic {encoded_account}"}
    if settings.api_key:
        return {"authorization": f"ApiKey {settings.api_key.get_secret_value()}"}
    if settings.token:
        return {"authorization": f"Bearer {settings.token.get_secret_value()}"}
    return {}


def _create_ssl_context(settings: OpenSearchSettings) -> ssl.SSLContext | None:
    """Return a TLS context with the configured certificates, or None if every host uses plain HTTP."""
    if all(urlsplit(host).scheme == "http" for host in settings.hosts):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise SourceError("`ca_file` cannot be read; give the path of a certificate in PEM") from error
    # The authorities that clusters make for themselves often lack the extensions that strict checking asks for.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not settings.cert_file:
        return context
    try:
        # With no password given, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise SourceError(
            "`cert_file` or `key_file` cannot be read; give a certificate and its unencrypted key, in PEM"
        ) from error
    return context


def _translate_error(error: "TransportError") -> SourceError:
    """Turn an error of the opensearch-py client into a `SourceError` that names the setting to check.

    The cluster's own message may contain the search keyword or an address, so only the error's type is passed on. The
    exception is a syntax error in `filter`, for which the cluster's reason is quoted.
    """
    from opensearchpy import ConnectionError, ConnectionTimeout, SSLError

    if isinstance(error, SSLError):
        return SourceError("TLS with the cluster failed; check `hosts`, `ca_file` and `cert_file`")
    if isinstance(error, ConnectionTimeout):
        return SourceError("the cluster did not answer in time; check its load, or raise `timeout_s`")
    if isinstance(error, ConnectionError):
        return SourceError("no node of the cluster can be reached; check `hosts`, and that they are up")

    status = error.status_code
    cause = _root_cause(error.info)
    error_type = cause.get("type", f"HTTP {status}")
    if status == HTTPStatus.UNAUTHORIZED:
        return RefusedError(
            "the cluster refused the login; check `username` and `password`, `api_key` or `token`"
        )
    if status == HTTPStatus.FORBIDDEN:
        return RefusedError("the cluster forbids this account to read `indices`; grant it `read` on them")
    if error_type in _MISSING_INDEX_ERRORS:
        return SourceError("the cluster has no such open index; check `indices`")
    if error_type in _PARSING_ERRORS:  # The filter is the only syntax that we do not write.
        reason = cause.get("reason", "")[:_MAX_REASON_CHARS]
        return SourceError(f"the cluster cannot read `filter` ({reason}); correct it")
    if status == HTTPStatus.BAD_REQUEST and cause:
        return SourceError(f"the cluster refused the search ({error_type}); check `filter` and `fields`")
    is_server_error = str(status).startswith("5")
    if is_server_error or status == HTTPStatus.TOO_MANY_REQUESTS:
        return SourceError(f"the cluster cannot answer now ({error_type}); check its health and load")
    return SourceError(_NOT_A_CLUSTER)


def _root_cause(body: object) -> Mapping[str, str]:
    """Return the `type` and `reason` of the first cause in an error response, or {} if the response has none."""
    if not isinstance(body, dict):
        return {}
    error = body.get("error")
    if not isinstance(error, dict):
        return {}
    causes: list[Mapping[str, str]] = error.get("root_cause") or [error]
    return causes[0]
