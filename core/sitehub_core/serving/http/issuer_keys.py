"""Downloading and caching the public keys (JWKS) with which an OAuth issuer signs its tokens."""

import asyncio
import json
import logging
import math
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2

from sitehub_core.model.errors import SourceError
from sitehub_core.serving.http.errors import HttpError
from sitehub_core.serving.settings import OAuthSettings

logger = logging.getLogger(__name__)

Jwk = dict[str, Any]

REFRESH_AFTER_S = 300
"""The age at which the keys are fetched again, so that a key which the issuer has revoked stops working."""
MAX_KEY_AGE_S = 86400
"""How long the keys stay in use while the issuer cannot be reached."""
_MIN_FETCH_INTERVAL_S = 2
"""The pause between two fetches, so that tokens with made-up key ids cannot flood the issuer."""
_FETCH_TIMEOUT_S = 5
_MAX_DOCUMENT_BYTES = 1_000_000


class IssuerKeys:
    """A cache of an OAuth issuer's public keys (JWKS).

    `jwt.PyJWKClient` is not used, because it obeys HTTPS_PROXY and handles outages badly. Depending on its settings, it
    either rejects known keys when its cache expires during an outage, or trusts revoked keys for ever.
    """

    def __init__(self, settings: OAuthSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = settings
        self._clock = clock
        self._keys: list[Jwk] = []
        self._fetched_at = -math.inf
        self._attempted_at = -math.inf
        self._refresh_task: asyncio.Task[None] | None = None

    async def find(self, key_id: str | None) -> list[Jwk]:
        """Return the issuer's keys that have the given id, or all its keys if `key_id` is None.

        If the id is not in the cache, this waits for the keys to be fetched again. Otherwise it returns at once, and
        refreshes an old cache in the background. Raises `HttpError` 503 if no fetch has succeeded within
        `MAX_KEY_AGE_S`.
        """
        is_known = bool(self._cached_keys(key_id))
        if not is_known or self._age_s() > REFRESH_AFTER_S:
            self._start_refresh()
        if not is_known and self._refresh_task:
            await asyncio.shield(self._refresh_task)
        if self._age_s() > MAX_KEY_AGE_S:
            advice = "the issuer's keys cannot be fetched; try again, or see the server's log"
            headers = {"Retry-After": str(_MIN_FETCH_INTERVAL_S)}
            raise HttpError(503, "temporarily_unavailable", advice, headers)
        return self._cached_keys(key_id)

    def _age_s(self) -> float:
        """Return the seconds since the keys were last fetched successfully."""
        return self._clock() - self._fetched_at

    def _cached_keys(self, key_id: str | None) -> list[Jwk]:
        """Return the cached keys that have the given id (all, for None), unless the cache is too old to trust."""
        if self._age_s() > MAX_KEY_AGE_S:
            return []
        if key_id is None:
            return self._keys
        return [key for key in self._keys if key.get("kid") == key_id]

    def _start_refresh(self) -> None:
        """Start fetching the keys in the background, unless a fetch is running or has only just ended."""
        is_too_soon = self._clock() - self._attempted_at < _MIN_FETCH_INTERVAL_S
        if self._refresh_task or is_too_soon:
            return
        self._refresh_task = asyncio.create_task(self._refresh())

    async def _refresh(self) -> None:
        """Replace the cached keys with the issuer's current keys. A failure is logged, and keeps the old keys."""
        try:
            with anyio.fail_after(_FETCH_TIMEOUT_S):
                self._keys = await _download_signing_keys(self._settings)
            self._fetched_at = self._clock()
        except (SourceError, httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            cause = error if isinstance(error, SourceError) else type(error).__name__
            logger.warning("the issuer's keys cannot be fetched (%s); check auth.oauth", cause)
        finally:
            self._refresh_task = None
            self._attempted_at = self._clock()


async def _download_signing_keys(settings: OAuthSettings) -> list[Jwk]:
    """Download the issuer's key set from `jwks_url`, or from the URL in the issuer's metadata."""
    # Loading certificates takes tens of milliseconds.
    ssl_context = await anyio.to_thread.run_sync(httpx2.create_ssl_context)
    headers = {"Accept-Encoding": "identity"}
    async with httpx2.AsyncClient(verify=ssl_context, trust_env=False, headers=headers) as client:
        url = settings.jwks_url or await _discover_jwks_url(client, settings.issuer)
        key_set = await _get_json_object(client, url)
    keys = key_set.get("keys")
    if not isinstance(keys, list):
        raise SourceError(f"{url} gives no key set")
    return [key for key in keys if _is_signing_key(key)]


def _is_signing_key(key: object) -> bool:
    return isinstance(key, dict) and key.get("use", "sig") == "sig"


async def _discover_jwks_url(client: httpx2.AsyncClient, issuer_url: str) -> str:
    """Return the key set's URL from the issuer's OpenID or RFC 8414 metadata. The URL must be on the issuer's host."""
    issuer = urlsplit(issuer_url.rstrip("/"))
    metadata_paths = (
        f"{issuer.path}/.well-known/openid-configuration",
        f"/.well-known/oauth-authorization-server{issuer.path}",
    )
    for path in metadata_paths:
        metadata = await _get_json_object(client, issuer._replace(path=path).geturl())
        if not metadata.get("jwks_uri"):
            continue
        jwks_url = str(metadata["jwks_uri"])
        jwks = urlsplit(jwks_url)
        is_same_origin = jwks.scheme == issuer.scheme and jwks.netloc == issuer.netloc
        if not is_same_origin:
            raise SourceError("its metadata puts them on another host, which jwks_url must name")
        return jwks_url
    raise SourceError("it publishes no metadata, so set jwks_url")


async def _get_json_object(client: httpx2.AsyncClient, url: str) -> dict[str, Any]:
    """Return the JSON object at a URL, or an empty dict for any other response. Redirects are not followed."""
    body = bytearray()
    async with client.stream("GET", url) as response:
        if response.status_code != 200:
            return {}
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _MAX_DOCUMENT_BYTES:
                return {}
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
