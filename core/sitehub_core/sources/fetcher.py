"""The one way in which sources fetch over HTTP: bounded, conditional, and only where the caller allows."""

import hashlib
import logging
import ssl
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import anyio
import anyio.to_thread

from sitehub_core.model.limits import MAX_CONNECTIONS

if TYPE_CHECKING:
    import httpx

_MAX_REDIRECTS = 5
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_GIVEN_BY = "given by"
"""The key, among conditions, of the digest of the address that they hold for. It is never sent."""
_MOST_FORBIDDEN_BYTES = 1 << 20


class FetchError(Exception):
    """Its text continues a sentence whose subject is what was asked for. It holds no address's secrets."""


class UnreachableError(FetchError):
    """No connection could be made."""


class RedirectLoopError(FetchError):
    """The redirects did not end."""


class RedirectRefusedError(FetchError):
    """A redirect leads where the caller does not allow."""

    def __init__(self, target: str) -> None:
        parts = urlsplit(target)
        super().__init__(f"redirects to {parts.scheme}://{parts.hostname}, which the settings do not name")
        self.target = target


class TooLargeError(FetchError):
    """The body is over the limit, as sent or once it is decompressed."""

    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"is over the limit of {max_bytes >> 20} MB")


@dataclass(frozen=True, slots=True)
class Fetched:
    """The last reply to a request. Only one with status 200 has a body, unless that of a 403 was asked for."""

    url: str
    status: int
    headers: Mapping[str, str]
    """By their names in lower case."""
    body: bytes = b""

    @property
    def conditions(self) -> dict[str, str]:
        """What to pass to a later `Fetcher.get`, which then gets 304 if this very address has not changed."""
        given_by = {_GIVEN_BY: _digest(self.url)}
        etag, changed = self.headers.get("etag", ""), self.headers.get("last-modified", "")
        if etag and etag.isascii():
            return {"If-None-Match": etag} | given_by
        # A file changed in this very second could change again and keep its time.
        if changed and changed.isascii() and changed != self.headers.get("date"):
            return {"If-Modified-Since": changed} | given_by
        return {}


def on_same_host(old: str, new: str) -> bool:
    """Whether a redirect stays on its host, and in TLS if it was."""
    before, after = urlsplit(old), urlsplit(new)
    return after.hostname == before.hostname and after.scheme in (before.scheme, "https")


def inflate(data: bytes, max_bytes: int) -> bytes:
    """Decompress gzip or zlib without ever holding more than the limit."""
    decompressor = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        inflated = decompressor.decompress(data, max_bytes + 1)
    except zlib.error:
        raise FetchError("is not the gzip that it claims to be; check the server") from None
    if len(inflated) > max_bytes:
        raise TooLargeError(max_bytes)
    if not decompressor.eof:
        raise FetchError("broke off before its end; check the server")
    return inflated


class Fetcher:
    """Makes GET requests on kept connections. `silence_s` bounds a pause, and `total_s` a whole request."""

    def __init__(
        self, *, silence_s: float, total_s: float, user_agent: str = "", reads_forbidden: bool = False
    ) -> None:
        self._reads_forbidden = reads_forbidden
        self._silence_s, self._total_s = silence_s, total_s
        self._headers = {"Accept-Encoding": "gzip"} | ({"User-Agent": user_agent} if user_agent else {})
        self._client: httpx.AsyncClient | None = None

    async def get(
        self,
        url: str,
        *,
        max_bytes: int,
        conditions: Mapping[str, str] | None = None,
        may_follow: Callable[[str, str], bool] = on_same_host,
    ) -> Fetched:
        """`may_follow` is asked about each redirect, with its old and its new address. Raises `FetchError`."""
        if not self._client:
            made = await anyio.to_thread.run_sync(self._make_client)
            self._client = self._client or made
        import httpx

        client = self._client
        try:
            with anyio.fail_after(self._total_s):
                request = client.build_request("GET", url)
                for _ in range(_MAX_REDIRECTS + 1):
                    _set_conditions(request, conditions or {})
                    response = await client.send(request, stream=True)
                    try:
                        if response.status_code == 403 and self._reads_forbidden:
                            return await _forbidden(response)
                        if not response.next_request:
                            return await _received(response, max_bytes)
                        if not may_follow(str(request.url), str(response.next_request.url)):
                            raise RedirectRefusedError(str(response.next_request.url))
                        request = response.next_request
                    finally:
                        await response.aclose()
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            raise _explained(error) from error
        raise RedirectLoopError("redirects in a loop")

    async def aclose(self) -> None:
        if client := self._client:
            self._client = None
            await client.aclose()

    def _make_client(self) -> "httpx.AsyncClient":
        import httpx

        logging.getLogger("httpx").addFilter(_hide_secrets)
        limits = httpx.Limits(max_connections=MAX_CONNECTIONS)
        return httpx.AsyncClient(timeout=self._silence_s, limits=limits, headers=self._headers)


def _digest(url: str) -> str:
    """Conditions may be saved, and an address may hold a secret."""
    return hashlib.blake2b(url.encode(), digest_size=10).hexdigest()


def _set_conditions(request: "httpx.Request", conditions: Mapping[str, str]) -> None:
    """Only the address that gave them is asked. A redirect's target could answer 304 for a text that is not its own."""
    headers = {name: value for name, value in conditions.items() if name != _GIVEN_BY}
    if conditions.get(_GIVEN_BY) == _digest(str(request.url)):
        request.headers.update(headers)
        return
    for name in headers:  # A redirect copies the headers of the request before it.
        request.headers.pop(name, None)


async def _forbidden(response: "httpx.Response") -> Fetched:
    """A 403, with its body if that can be had. The status stands without it."""
    import httpx

    body = b""
    with suppress(FetchError, httpx.HTTPError):
        body = await _body(response, _MOST_FORBIDDEN_BYTES)
    return Fetched(str(response.url), response.status_code, dict(response.headers), body)


async def _received(response: "httpx.Response", max_bytes: int) -> Fetched:
    url, headers = str(response.url), dict(response.headers)
    if response.status_code not in (200, 304):
        return Fetched(url, response.status_code, headers)
    if response.status_code == 200 and int(headers.get("content-length", 0)) > max_bytes:
        raise TooLargeError(max_bytes)
    return Fetched(url, response.status_code, headers, await _body(response, max_bytes))


async def _body(response: "httpx.Response", max_bytes: int) -> bytes:
    received = bytearray()
    # As sent, since httpx would decompress a chunk whole, whatever it grows to.
    async for chunk in response.aiter_raw():
        received += chunk
        if len(received) > max_bytes:
            raise TooLargeError(max_bytes)
    body = bytes(received)
    if body and response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate"):
        body = await anyio.to_thread.run_sync(inflate, body, max_bytes)
    return body


def _hide_secrets(record: logging.LogRecord) -> bool:
    """httpx logs each request's whole address, login and query included."""
    import httpx

    if isinstance(record.args, tuple):
        record.args = tuple(
            part.copy_with(userinfo=b"", query=None) if isinstance(part, httpx.URL) else part
            for part in record.args
        )
    return True


def _explained(error: Exception) -> FetchError:
    """In our own words, because httpx's may hold the whole address."""
    import httpx

    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLCertVerificationError):
        cause = cause.__cause__ or cause.__context__
    if cause:
        return FetchError(
            "has a certificate that is not trusted; renew it, or name its authority in SSL_CERT_FILE"
        )
    if isinstance(error, httpx.TimeoutException | TimeoutError):
        return FetchError("did not answer in time; check the server")
    if isinstance(error, httpx.ConnectError | httpx.InvalidURL):
        return UnreachableError("is unreachable")
    return FetchError("broke off before its end; check the server")
