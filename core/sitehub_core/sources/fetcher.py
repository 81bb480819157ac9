"""The HTTP client for pages, JSON indexes, pictures and the APIs that take drafts.

It limits each request's time and size, follows only the redirects that the caller allows, uses the system's proxy
and certificates, and keeps a URL's secrets out of errors and logs. httpx is slow to import, so it is imported on
the first request.
"""

import logging
import ssl
import string
import time
import zlib
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC
from email.message import Message
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

import ada_url
import anyio
import anyio.to_thread

from sitehub_core.model.limits import MAX_CONNECTIONS
from sitehub_core.sources.hosts import is_on_host
from sitehub_core.sources.proxy_choice import Proxy, choose_proxy
from sitehub_core.text.decoding import decode, decode_page
from sitehub_core.text.hashing import digest

if TYPE_CHECKING:
    import httpx

_MAX_REDIRECTS = 5
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_MAX_CONTENT_CODINGS = 3
_GZIP_CODINGS = ("gzip", "x-gzip")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_URL_DIGEST_KEY = "given by"
"""The key under which `Fetched.conditions` keeps a hash of the URL that its headers are for. It is never sent."""

_BROKE_OFF = "broke off before its end; check the server"


class FetchError(Exception):
    """A request failed.

    The message has no subject, so that the caller can put one before it: "the index" + " is unreachable". It never
    holds a URL's `user:password@` or its query string.
    """


class UnreachableError(FetchError):
    """No connection to the server could be made."""


class ProxyError(UnreachableError):
    """No connection could be made through the proxy. The server itself may be up."""

    def __init__(self, proxy: Proxy, next_step: str) -> None:
        super().__init__(
            f"is unreachable through the proxy that {proxy.variable} or the system names; {next_step}"
        )


class RedirectLoopError(FetchError):
    """A request was redirected too many times."""


class RedirectRefusedError(FetchError):
    """A request was redirected to a URL, `target`, that the caller does not allow."""

    def __init__(self, target: str) -> None:
        parts = urlsplit(target)
        super().__init__(f"redirects to {parts.scheme}://{parts.hostname}, which the settings do not name")
        self.target = target


class TooLargeError(FetchError):
    """A response's body is over the size limit, as sent or once it is decompressed."""

    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"is over the limit of {max_bytes >> 20} MB")


@dataclass(frozen=True, slots=True)
class Fetched:
    """The final HTTP response to a request, after any redirects."""

    url: str
    status: int
    headers: Mapping[str, str]
    """The response's headers, with their names in lower case."""
    body: bytes = b""

    @property
    def is_success(self) -> bool:
        return HTTPStatus.OK <= self.status < HTTPStatus.MULTIPLE_CHOICES

    @property
    def is_redirect(self) -> bool:
        return HTTPStatus.MULTIPLE_CHOICES <= self.status < HTTPStatus.BAD_REQUEST

    def text(self, encoding: str = "") -> str:
        """Decode the body, or raise `UnicodeError`. Pass the site's `encoding` setting, which may be empty."""
        content_type = Message()
        content_type["content-type"] = self.headers.get("content-type") or "text/html"
        charset = content_type.get_content_charset()
        if content_type.get_content_type() in _HTML_TYPES:
            return decode_page(self.body, encoding, declared=charset)
        return decode(self.body, encoding, declared=charset)

    @property
    def conditions(self) -> dict[str, str]:
        """The headers for a later conditional request: `If-None-Match`, `If-Modified-Since`, or neither.

        Pass them to `Fetcher.get`, which then gets a 304 if this URL is unchanged.
        """
        url_digest = {_URL_DIGEST_KEY: _digest_url(self.url)}
        etag = self.headers.get("etag", "")
        if etag and etag.isascii():
            return {"If-None-Match": etag} | url_digest
        modified = self.headers.get("last-modified", "")
        # A file changed in this very second could change again and keep its time.
        is_just_modified = modified == self.headers.get("date")
        if modified and modified.isascii() and not is_just_modified:
            return {"If-Modified-Since": modified} | url_digest
        return {}

    @property
    def retry_after_s(self) -> float | None:
        """The seconds to wait according to `Retry-After` (a number or a date), or None if it is absent or invalid."""
        value = self.headers.get("retry-after", "").strip()
        if value.isdecimal():
            return float(value)
        try:
            retry_at = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        if retry_at.tzinfo is None:  # HTTP dates are in GMT, even in the old format that does not say so.
            retry_at = retry_at.replace(tzinfo=UTC)
        return max(0.0, retry_at.timestamp() - time.time())


def is_same_host_redirect(old: str, new: str) -> bool:
    """Return whether a redirect from the URL `old` to `new` stays on the host, and does not go from HTTPS to HTTP."""
    return is_on_host(new, old) and urlsplit(new).scheme in (urlsplit(old).scheme, "https")


def inflate(data: bytes, max_bytes: int) -> bytes:
    """Decompress gzip or zlib data. Raise `TooLargeError` as soon as the result passes `max_bytes`."""
    decompressor = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        inflated = decompressor.decompress(data, max_bytes + 1)
    except zlib.error:
        raise FetchError("is not the gzip that it claims to be; check the server") from None
    if len(inflated) > max_bytes:
        raise TooLargeError(max_bytes)
    if not decompressor.eof:
        raise FetchError(_BROKE_OFF)
    return inflated


class Fetcher:
    """An HTTP client that limits the time and size of every request, and raises `FetchError` when one fails.

    `silence_s` is the longest that a server may send nothing, and `total_s` the longest that a whole request may
    take. `error_bodies` lists the error statuses, such as 404, whose body `get` also reads.
    """

    def __init__(
        self, *, silence_s: float, total_s: float, user_agent: str = "", error_bodies: Collection[int] = ()
    ) -> None:
        self._silence_s = silence_s
        self._total_s = total_s
        self._error_bodies = error_bodies
        self._headers = {"Accept-Encoding": "gzip"}
        if user_agent:
            self._headers["User-Agent"] = user_agent
        self._clients: _Clients | None = None

    async def get(
        self,
        url: str,
        *,
        max_bytes: int,
        conditions: Mapping[str, str] | None = None,
        may_follow: Callable[[str, str], bool] = is_same_host_redirect,
    ) -> Fetched:
        """GET a URL, following each redirect for which `may_follow(old_url, new_url)` is true.

        The result has a body only if its status is 200 or one of `error_bodies`. To make the request
        conditional, pass the `conditions` of an earlier result for this URL.
        """
        clients = await self._load_clients()
        with _translate_errors(), anyio.fail_after(self._total_s):
            request = clients.build_request("GET", url)
            first_scheme = request.url.scheme
            for _ in range(_MAX_REDIRECTS + 1):
                _set_conditional_headers(request, conditions or {})
                with _blaming_redirect(request.url.scheme != first_scheme):
                    async with clients.send(request) as response:
                        redirect = response.next_request
                        if not redirect:
                            return _make_result(response, await self._read_wanted_body(response, max_bytes))
                if not may_follow(str(request.url), str(redirect.url)):
                    raise RedirectRefusedError(str(redirect.url))
                request = redirect
        raise RedirectLoopError("redirects in a loop")

    async def call_api(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str],
        json: object = None,
        content: bytes | None = None,
        max_bytes: int,
    ) -> Fetched:
        """Send an API one request, with `json` or `content` as its body. Return the response, whatever its status.

        No redirect is followed, so a token in `headers` goes to `url` alone.
        """
        clients = await self._load_clients()
        with _translate_errors(), anyio.fail_after(self._total_s):
            request = clients.build_request(method, url, headers, json, content)
            async with clients.send(request) as response:
                return _make_result(response, await _read_body(response, max_bytes))

    async def aclose(self) -> None:
        """Close the open connections."""
        clients = self._clients
        self._clients = None
        if clients:
            await clients.aclose()

    async def _load_clients(self) -> "_Clients":
        if not self._clients:
            clients = await anyio.to_thread.run_sync(_Clients, self._headers, self._silence_s)
            # Another request may have set them meanwhile.
            self._clients = self._clients or clients
        return self._clients

    async def _read_wanted_body(self, response: "httpx.Response", max_bytes: int) -> bytes:
        """Read a response's body if its status is 200 or in `error_bodies`. Any other body is left unread."""
        import httpx

        match response.status_code:
            case HTTPStatus.OK:
                if int(response.headers.get("content-length", 0)) > max_bytes:
                    raise TooLargeError(max_bytes)
                return await _read_body(response, max_bytes)
            case HTTPStatus.NOT_MODIFIED:  # The body is empty, but reading it lets the connection be reused.
                return await _read_body(response, max_bytes)
            case status if status in self._error_bodies:
                with suppress(FetchError, httpx.HTTPError):  # The status is an answer even without the body.
                    return await _read_body(response, max_bytes)
        return b""


class _Clients:
    """The httpx clients of one `Fetcher`: one for direct connections, and one for each proxy in use.

    The constructor blocks, because it imports httpx and reads certificates from disk.
    """

    def __init__(self, headers: Mapping[str, str], timeout_s: float) -> None:
        from urllib.request import getproxies

        logging.getLogger("httpx").addFilter(_hide_url_secrets)
        self._headers = headers
        self._timeout_s = timeout_s
        self._proxy_settings = getproxies()
        self._tls_context = _load_certificates()
        self._by_proxy: dict[Proxy | None, httpx.AsyncClient] = {None: self._make_client(None)}

    def build_request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None = None,
        json: object = None,
        content: bytes | None = None,
    ) -> "httpx.Request":
        """Build a request with the default headers and the cookies of the client that will send it."""
        import httpx

        proxy = choose_proxy(httpx.URL(url), self._proxy_settings)
        return self._client_for(proxy).build_request(method, url, headers=headers, json=json, content=content)

    @asynccontextmanager
    async def send(self, request: "httpx.Request") -> AsyncIterator["httpx.Response"]:
        """Send a request, directly or through its proxy, and yield the response with its body still unread."""
        import httpx
        from socksio import SOCKSError  # httpx lets it through when a SOCKS proxy's reply is malformed.

        proxy = choose_proxy(request.url, self._proxy_settings)
        try:
            response = await self._client_for(proxy).send(request, stream=True)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, SOCKSError) as error:
            if proxy and not _is_certificate_error(error):
                raise ProxyError(proxy, "check the proxy, or add the host to NO_PROXY") from error
            raise
        async with aclosing(response):
            yield response

    async def aclose(self) -> None:
        for client in list(self._by_proxy.values()):
            await client.aclose()

    def _client_for(self, proxy: Proxy | None) -> "httpx.AsyncClient":
        import httpx

        if proxy and proxy not in self._by_proxy:
            try:
                self._by_proxy[proxy] = self._make_client(proxy.url)
            except (ValueError, httpx.InvalidURL):  # Their messages may hold the proxy's login.
                raise ProxyError(proxy, "write it as http://HOST:PORT or socks5://HOST:PORT") from None
        return self._by_proxy[proxy]

    def _make_client(self, proxy_url: str | None) -> "httpx.AsyncClient":
        import httpx

        return httpx.AsyncClient(
            headers=self._headers,
            timeout=self._timeout_s,
            limits=httpx.Limits(max_connections=MAX_CONNECTIONS),
            verify=self._tls_context,
            proxy=proxy_url,
            trust_env=False,
            event_hooks={"response": [_resolve_location]},
        )


def _load_certificates() -> ssl.SSLContext:
    """Return a TLS context that trusts SSL_CERT_FILE or SSL_CERT_DIR if one is set, else the system's authorities."""
    # httpx's own default is certifi's list, which lacks an authority that a company has installed. httpx2, which
    # the MCP SDK uses, asks the system through truststore.
    import httpx2

    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise FetchError(
            "cannot be fetched, as SSL_CERT_FILE is not a readable PEM file; correct it"
        ) from error


def _digest_url(url: str) -> str:
    """Return a hash of a URL to save in its place, because the URL may hold a secret."""
    return digest(url)


def _set_conditional_headers(request: "httpx.Request", conditions: Mapping[str, str]) -> None:
    """Set `If-None-Match` or `If-Modified-Since` on a request, but only for the URL that the value came from.

    Otherwise a redirect's target could answer 304 Not Modified, although its content was never fetched.
    """
    is_same_url = conditions.get(_URL_DIGEST_KEY) == _digest_url(str(request.url))
    for name, value in conditions.items():
        if name == _URL_DIGEST_KEY:
            continue
        if is_same_url:
            request.headers[name] = value
        else:  # A redirect copies the headers of the request before it.
            request.headers.pop(name, None)


def _make_result(response: "httpx.Response", body: bytes) -> Fetched:
    return Fetched(str(response.url), response.status_code, dict(response.headers), body)


async def _read_body(response: "httpx.Response", max_bytes: int) -> bytes:
    """Read and decompress a response's body. Raise `TooLargeError` as soon as it passes `max_bytes`."""
    received = bytearray()
    # Read raw bytes, since httpx would decompress a chunk whole, whatever it grows to.
    async for chunk in response.aiter_raw():
        received += chunk
        if len(received) > max_bytes:
            raise TooLargeError(max_bytes)
    body = bytes(received)
    codings = response.headers.get_list("content-encoding", split_commas=True)
    if len(codings) > _MAX_CONTENT_CODINGS:
        raise FetchError(f"is compressed more than {_MAX_CONTENT_CODINGS} times over; check the server")
    for coding in reversed(codings):
        if body:
            body = await anyio.to_thread.run_sync(_decompress, body, coding.lower(), max_bytes)
    return body


def _decompress(data: bytes, coding: str, max_bytes: int) -> bytes:
    """Undo one `Content-Encoding`: gzip, deflate, br or zstd. Like a browser, ignore any other, such as `utf-8`."""
    import httpx2

    if coding in _GZIP_CODINGS:  # httpx2 refuses the stray bytes that some PHP sites print after their gzip.
        return inflate(data, max_bytes)
    compressed = httpx2.Response(
        HTTPStatus.OK, headers={"Content-Encoding": coding}, stream=httpx2.ByteStream(data)
    )
    decompressed = bytearray()
    try:
        for piece in compressed.iter_bytes():
            decompressed += piece
            if len(decompressed) > max_bytes:
                raise TooLargeError(max_bytes)
    except httpx2.DecodingError as error:
        raise FetchError(f"is not the {coding} that it claims to be; check the server") from error
    return bytes(decompressed)


async def _resolve_location(response: "httpx.Response") -> None:
    """Make a redirect's `Location` absolute as a browser does, before httpx reads it.

    A browser percent-encodes the header's bytes as they are. httpx would take GBK for Latin-1, and send it as UTF-8.
    """
    if not response.has_redirect_location:
        return
    locations = [value for name, value in response.headers.raw if name.lower() == b"location"]
    location = quote(locations[0], safe=string.punctuation)
    target = ada_url.join_url(str(response.url), location)
    if not target.startswith(("http://", "https://")):
        raise FetchError("redirects to something that is not a web page; check the server")
    response.headers["Location"] = target


def _hide_url_secrets(record: logging.LogRecord) -> bool:
    """Remove `user:password@` and the query string from the URLs in a log record. httpx logs whole URLs."""
    import httpx

    if isinstance(record.args, tuple):
        arguments: list[object] = []
        for argument in record.args:
            if isinstance(argument, httpx.URL):
                arguments.append(argument.copy_with(userinfo=b"", query=None))
            else:
                arguments.append(argument)
        record.args = tuple(arguments)
    return True


@contextmanager
def _blaming_redirect(has_changed_scheme: bool) -> Iterator[None]:
    """Report a failure to connect over HTTPS as one URL's fault, if the same server has just answered over HTTP."""
    import httpx

    try:
        yield
    except httpx.ConnectError as error:
        if has_changed_scheme and not _is_certificate_error(error):
            raise FetchError(
                "redirects to HTTPS, which the server does not answer; check the server"
            ) from error
        raise


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Turn httpx's errors into `FetchError`s with our own messages, because httpx's may hold the whole URL."""
    import httpx

    try:
        yield
    except (httpx.TimeoutException, TimeoutError) as error:
        raise FetchError("did not answer in time; check the server") from error
    except (httpx.ConnectError, httpx.InvalidURL) as error:
        if _is_certificate_error(error):
            raise FetchError(
                "has a certificate that is not trusted; renew it, or name its authority in SSL_CERT_FILE"
            ) from error
        raise UnreachableError("is unreachable") from error
    except httpx.HTTPError as error:
        raise FetchError(_BROKE_OFF) from error
    except ValueError as error:  # Such as for a redirect to `http://xn--/`, whose host is not valid IDNA.
        raise FetchError("cannot be used, as it or its redirect is not a valid address") from error


def _is_certificate_error(error: BaseException) -> bool:
    """Return whether an error was caused, at any depth, by a TLS certificate that failed verification."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return True
        cause = cause.__cause__ or cause.__context__
    return False
