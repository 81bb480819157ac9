"""The settings in the `[http]` and `[auth]` tables of `hub.toml`."""

import hashlib
import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from sitehub_core.model.settings import CommaSeparated, Table
from sitehub_core.sources.hosts import is_loopback

MAX_PORT = 65535

# An IPv6 address without brackets, such as `fe80::1`.
_BARE_IPV6 = re.compile(r"[\da-fA-F]*(:[\da-fA-F]*){2,}")
# A scheme and a host with no path or wildcard, such as `https://app.example.com:8443`.
_ORIGIN = re.compile(r"[a-z][a-z\d+.-]*://[^/*\s]+")
# An http or https URL that can be quoted in a header as it is: ASCII, with no space, quote or backslash.
_ASCII_URL = re.compile(r"https?://[\w.:/~%@+=?&\[\]-]+", re.ASCII)
# What people paste at the end of `public_url`, such as `/mcp/` in `https://example.com/hub/mcp/`.
_ENDPOINT_SUFFIX = re.compile(r"(/mcp|/sse)?/*$")
_SHA256_HEX = re.compile(r"[0-9a-f]{64}")
# RFC 6749's scope-token: printable ASCII, except for space, `"` and `\`.
_SCOPE_PATTERN = r"^[!#-\[\]-~]+$"


def key_hash(key: str) -> str:
    """Return the SHA-256 of an API key in hex, which is how `hub.toml` stores the key."""
    return hashlib.sha256(key.encode()).hexdigest()


def host_name(address: str) -> str:
    """Return the lower-case host of a URL or of `host:port`.

    The result is empty if the input is malformed or has a `user@` part, as `example.com@localhost` does.
    """
    url = address if "://" in address else f"//{address}"
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if "@" in parts.netloc or not parts.hostname:
        return ""
    return parts.hostname.rstrip(".")


def _parse_allowed_host(entry: str) -> str:
    """Return the host name in an entry of `allowed_hosts`, without any scheme or port."""
    if _BARE_IPV6.fullmatch(entry):
        entry = f"[{entry}]"
    name = host_name(entry)
    if not name:
        raise ValueError("must be a host name, such as hub.example.com")
    return name


def _parse_origin(entry: str) -> str:
    """Return an entry of `allowed_origins` as browsers send it: in lower case, with no trailing slash."""
    origin = entry.lower().rstrip("/")
    if not _ORIGIN.fullmatch(origin):
        raise ValueError("must be a scheme and a host, such as https://app.example.com")
    return origin


def _check_url(url: str) -> str:
    """Accept a setting that is empty, or is an http or https URL in ASCII with no password."""
    if not url:
        return url
    if not (_ASCII_URL.fullmatch(url) and host_name(url)):
        raise ValueError("must be an http or https address in ASCII, with no password")
    return url


def _check_secure_url(url: str) -> str:
    """Accept a setting that is empty, an https URL, or an http URL on loopback."""
    _check_url(url)
    if url.startswith("http:") and not is_loopback(host_name(url)):
        raise ValueError("must be an https address, or anyone on the way could forge tokens")
    return url


def _check_sites_not_empty(codes: tuple[str, ...] | None) -> tuple[str, ...] | None:
    if codes == ():
        raise ValueError("is empty; name some sites, or remove it to allow all")
    return codes


_Url = Annotated[str, AfterValidator(_check_url)]
_SecureUrl = Annotated[str, AfterValidator(_check_secure_url)]
_AllowedHost = Annotated[str, AfterValidator(_parse_allowed_host)]
_AllowedOrigin = Annotated[str, AfterValidator(_parse_origin)]
_SiteCodes = Annotated[CommaSeparated[tuple[str, ...] | None], AfterValidator(_check_sites_not_empty)]
_OAuthScope = Annotated[str, Field(pattern=_SCOPE_PATTERN)]


class HttpSettings(Table):
    """The `[http]` table: where the server listens, and which host names and web pages may reach it."""

    host: str = Field(default="127.0.0.1", description="The address that `--http` listens on.")
    port: int = Field(default=8090, ge=0, le=MAX_PORT, description="The port that `--http` listens on.")
    allow_anonymous: bool = Field(
        default=False, description="Serve beyond loopback, or behind a proxy, with no key and no OAuth."
    )
    direct_only: bool = Field(
        default=False, description="With `allow_anonymous`, still serve nobody who comes through a proxy."
    )
    public_url: _Url = Field(
        default="", description="The address that clients use, with any path prefix, without `/mcp`."
    )
    allowed_hosts: CommaSeparated[tuple[_AllowedHost, ...]] = Field(
        default=(), description="Further names that the Host header may hold. `*.example.com` works."
    )
    allowed_origins: CommaSeparated[tuple[_AllowedOrigin, ...]] = Field(
        default=(), description="Web pages that may call from a browser."
    )

    @field_validator("public_url")
    @classmethod
    def _remove_endpoint(cls, url: str) -> str:
        """Remove the query and a trailing `/mcp`, `/sse` or slash from `public_url`."""
        parts = urlsplit(url)
        prefix = _ENDPOINT_SUFFIX.sub("", parts.path)
        return parts._replace(path=prefix, query="").geturl()

    @property
    def allows_anonymous_proxies(self) -> bool:
        """Whether a server with no authentication may answer requests that come through a proxy."""
        return self.allow_anonymous and not self.direct_only

    @property
    def how_to_allow_proxies(self) -> str:
        """The advice for an owner whose server has no authentication and is reached through a proxy."""
        alternative = "turn http.direct_only off" if self.direct_only else "pass --allow-anonymous"
        return f"add a key (`hex-site-hub key new NAME`, or HUB_API_KEYS), or {alternative}"


class ApiKey(Table):
    """An `[[auth.keys]]` table: the hash of one API key, and what the key's holder may do."""

    name: str = Field(min_length=1, description="Whose key it is.")
    sha256: str = Field(repr=False, description="The key's SHA-256, in hex.")
    sites: _SiteCodes = Field(default=None, description="The only sites that it sees. Default: all.")
    write: bool = Field(default=False, description="Whether it may call tools that are not marked read-only.")
    rate_per_minute: int | None = Field(default=None, ge=0, description="Its own rate limit; 0 is none.")

    @field_validator("sha256")
    @classmethod
    def _parse_digest(cls, text: str) -> str:
        """Return the `sha256` setting in lower case, after checking that it is the hash of a non-empty key."""
        digest = text.strip().lower()
        if not _SHA256_HEX.fullmatch(digest):
            raise ValueError("must be the key's hash, 64 hex digits; `hex-site-hub key new NAME` prints one")
        if digest == key_hash(""):
            raise ValueError("is the hash of an empty key; `hex-site-hub key new NAME` makes a real one")
        return digest


class OAuthSettings(Table):
    """The `[auth.oauth]` table: the authorization server whose tokens are accepted, and the claims they must have."""

    issuer: _SecureUrl = Field(min_length=1, description="The authorization server, as in tokens' `iss`.")
    jwks_url: _SecureUrl = Field(
        default="",
        description="Its public keys. Default: what the issuer's metadata names, on the same host.",
    )
    audience: CommaSeparated[tuple[str, ...]] = Field(
        default=(), description="What `aud` must hold. Default: `public_url`, alone or with `/mcp` or `/sse`."
    )
    research_audience: CommaSeparated[tuple[str, ...]] = Field(
        default=(), description="What `aud` must hold on `/research/mcp`. Default: that route's own address."
    )
    required_scopes: CommaSeparated[tuple[_OAuthScope, ...]] = Field(
        default=(), description="Scopes that every token must have, written as clients ask for them."
    )
    write_scope: _OAuthScope = Field(
        default="hub:write", description="The scope that allows tools that write."
    )
    sites: _SiteCodes = Field(default=None, description="The only sites that tokens see. Default: all.")


class AuthSettings(Table):
    """The `[auth]` table: who may call over HTTP, and how often."""

    keys: tuple[ApiKey, ...] = Field(default=(), description="API keys, one `[[auth.keys]]` table each.")
    oauth: OAuthSettings | None = Field(default=None, description="Accept an issuer's JWTs.")
    rate_per_minute: int | None = Field(
        default=None,
        ge=0,
        description="Requests a minute for each key; 0 is no limit. Default: 1,200, or 60,000 on a site's server.",
    )

    @property
    def is_enabled(self) -> bool:
        """Whether callers must authenticate, which they must once any API key or OAuth issuer is set."""
        return bool(self.keys or self.oauth)

    @field_validator("keys")
    @classmethod
    def _check_keys_differ(cls, keys: tuple[ApiKey, ...]) -> tuple[ApiKey, ...]:
        digests = {key.sha256 for key in keys}
        if len(digests) < len(keys):
            raise ValueError("two entries have the same sha256; remove one")
        return keys
