"""The `[http]` and `[auth]` tables."""

import hashlib
import ipaddress
import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from sitehub_core.model.settings import CommaSeparated, Table


def key_hash(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def host_name(authority: str) -> str:
    """The host of `host:port` or of an address, in lower case; empty if there is none."""
    try:
        parts = urlsplit(authority if "://" in authority else f"//{authority}")
    except ValueError:
        return ""
    return "" if "@" in parts.netloc else (parts.hostname or "").rstrip(".")


def _allowed_host(entry: str) -> str:
    is_bare_ipv6 = re.fullmatch(r"[\da-fA-F]*(:[\da-fA-F]*){2,}", entry)
    name = host_name(f"[{entry}]" if is_bare_ipv6 else entry)
    if not name:
        raise ValueError("must be a host name, such as hub.example.com")
    return name


def _origin(entry: str) -> str:
    if not re.fullmatch(r"[a-z][a-z\d+.-]*://[^/*\s]+", origin := entry.lower().rstrip("/")):
        raise ValueError("must be a scheme and a host, such as https://app.example.com")
    return origin


def _address(url: str) -> str:
    if url and not (re.fullmatch(r"https?://[\w.:/~%@+=?&\[\]-]+", url, re.ASCII) and host_name(url)):
        raise ValueError("must be an http or https address in ASCII, with no password")
    return url


def _secure_address(url: str) -> str:
    if _address(url).startswith("http:") and not is_loopback(host_name(url)):
        raise ValueError("must be an https address, or anyone on the way could forge tokens")
    return url


def _some_sites(codes: tuple[str, ...] | None) -> tuple[str, ...] | None:
    if codes == ():
        raise ValueError("is empty; name some sites, or remove it to allow all")
    return codes


SecureAddress = Annotated[str, AfterValidator(_secure_address)]
SiteCodes = Annotated[CommaSeparated[tuple[str, ...] | None], AfterValidator(_some_sites)]
Scope = Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]


class HttpSettings(Table):
    """Where the server listens, and the names that it answers to."""

    host: str = Field(default="127.0.0.1", description="The address that `--http` listens on.")
    port: int = Field(default=8090, ge=0, le=65535, description="The port that `--http` listens on.")
    allow_anonymous: bool = Field(
        default=False, description="Serve beyond loopback, or behind a proxy, with no key and no OAuth."
    )
    direct_only: bool = Field(
        default=False, description="With `allow_anonymous`, still serve nobody who comes through a proxy."
    )
    public_url: Annotated[str, AfterValidator(_address)] = Field(
        default="", description="The address that clients use, with any path prefix, without `/mcp`."
    )
    allowed_hosts: CommaSeparated[tuple[Annotated[str, AfterValidator(_allowed_host)], ...]] = Field(
        default=(), description="Further names that the Host header may hold. `*.example.com` works."
    )
    allowed_origins: CommaSeparated[tuple[Annotated[str, AfterValidator(_origin)], ...]] = Field(
        default=(), description="Web pages that may call from a browser."
    )

    @field_validator("public_url")
    @classmethod
    def _without_endpoint(cls, url: str) -> str:
        parts = urlsplit(url)
        return parts._replace(path=re.sub(r"(/mcp|/sse)?/*$", "", parts.path), query="").geturl()

    @property
    def allows_anonymous_proxies(self) -> bool:
        return self.allow_anonymous and not self.direct_only

    @property
    def how_to_allow_proxies(self) -> str:
        """The next step for an owner whose server has no key, and is reached through a proxy."""
        to_open = "turn http.direct_only off" if self.direct_only else "pass --allow-anonymous"
        return f"add a key (`hex-site-hub key new NAME`, or HUB_API_KEYS), or {to_open}"


class ApiKey(Table):
    """One API key, and what its holder may do."""

    name: str = Field(min_length=1, description="Whose key it is.")
    sha256: str = Field(repr=False, description="The key's SHA-256, in hex.")
    sites: SiteCodes = Field(default=None, description="The only sites that it sees. Default: all.")
    write: bool = Field(default=False, description="Whether it may call tools that are not marked read-only.")
    rate_per_minute: int | None = Field(default=None, ge=0, description="Its own rate limit; 0 is none.")

    @field_validator("sha256")
    @classmethod
    def _hex_digest(cls, text: str) -> str:
        if not re.fullmatch(r"[0-9a-f]{64}", digest := text.strip().lower()):
            raise ValueError("must be the key's hash, 64 hex digits; `hex-site-hub key new NAME` prints one")
        if digest == key_hash(""):
            raise ValueError("is the hash of an empty key; `hex-site-hub key new NAME` makes a real one")
        return digest


class OAuthSettings(Table):
    """The issuer whose tokens are accepted."""

    issuer: SecureAddress = Field(min_length=1, description="The authorization server, as in tokens' `iss`.")
    jwks_url: SecureAddress = Field(
        default="",
        description="Its public keys. Default: what the issuer's metadata names, on the same host.",
    )
    audience: CommaSeparated[tuple[str, ...]] = Field(
        default=(), description="What `aud` must hold. Default: `public_url`, alone or with `/mcp` or `/sse`."
    )
    research_audience: CommaSeparated[tuple[str, ...]] = Field(
        default=(), description="What `aud` must hold on `/research/mcp`. Default: that route's own address."
    )
    required_scopes: CommaSeparated[tuple[Scope, ...]] = Field(
        default=(), description="Scopes that every token must have."
    )
    write_scope: Scope = Field(default="hub:write", description="The scope that allows tools that write.")
    sites: SiteCodes = Field(default=None, description="The only sites that tokens see. Default: all.")


class AuthSettings(Table):
    """Who may call over HTTP, and how often."""

    keys: tuple[ApiKey, ...] = Field(default=(), description="API keys, one `[[auth.keys]]` table each.")
    oauth: OAuthSettings | None = Field(default=None, description="Accept an issuer's JWTs.")
    rate_per_minute: int | None = Field(
        default=None,
        ge=0,
        description="Requests a minute for each key; 0 is no limit. Default: 1,200, or 60,000 on a site's server.",
    )

    @field_validator("keys")
    @classmethod
    def _distinct(cls, keys: tuple[ApiKey, ...]) -> tuple[ApiKey, ...]:
        if len({key.sha256 for key in keys}) < len(keys):
            raise ValueError("two entries have the same sha256; remove one")
        return keys
