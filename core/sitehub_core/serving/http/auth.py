"""Finding out who sent a request, from an API key or an OAuth issuer's JWT."""

import asyncio
import hmac
import json
import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
import jwt
from starlette.requests import Request

from sitehub_core.model.errors import SourceError
from sitehub_core.serving.caller import ANONYMOUS, Caller, Sites, site_set
from sitehub_core.serving.http.guards import HttpError
from sitehub_core.serving.settings import AuthSettings, OAuthSettings, key_hash

logger = logging.getLogger(__name__)

Jwk = dict[str, Any]

FRESH_S = 300
USABLE_S = 86400
_PAUSE_S = 2
"""Between fetches, so that tokens with made-up key ids cannot flood the issuer."""
_TIMEOUT_S = 5
_MAX_BYTES = 1_000_000
METADATA_PATH = "/.well-known/oauth-protected-resource"
RESEARCH_PATH = "/research/mcp"

# No HMAC: its key would be one that the issuer publishes.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_S = 5
_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "the token has expired; sign in again",
    jwt.ImmatureSignatureError: "the token is not valid yet; check both machines' clocks",
    jwt.InvalidAudienceError: "the token is for another audience; check auth.oauth.audience, or research_audience",
    jwt.InvalidIssuerError: "the token is from another issuer; check auth.oauth.issuer",
    jwt.MissingRequiredClaimError: "the token lacks exp, iss or aud; check the issuer's settings",
}


class Authenticator:
    """Identifies a request's caller by its bearer token, or refuses it."""

    def __init__(self, auth: AuthSettings, public_url: str) -> None:
        self._keys = [
            (key.sha256, Caller(f"key {number}", site_set(key.sites), key.write, key.rate_per_minute))
            for number, key in enumerate(auth.keys)
        ]
        self.oauth = OAuth(auth.oauth, public_url) if auth.oauth else None
        self.site_sets: set[Sites] = {site_set(holder.sites) for holder in (*auth.keys, auth.oauth) if holder}
        """Every choice of sites that some caller can have."""

    async def identify(self, request: Request, endpoint: str) -> Caller:
        if not (self._keys or self.oauth):
            return ANONYMOUS
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        try:
            return await self._holder_of(token, endpoint)
        except HttpError as refusal:
            if refusal.status in (401, 403):
                # RFC 6750: the challenge names no error when no token was sent.
                fields = {"error": refusal.code} if token else {}
                fields |= self.oauth.challenge(endpoint) if self.oauth else {"realm": "hex-site-hub"}
                refusal.headers |= _challenge_header(fields)
            raise

    async def _holder_of(self, token: str, endpoint: str) -> Caller:
        if not token:
            raise HttpError(401, "unauthorized", "a key is needed; send the header Authorization: Bearer KEY")
        digest = key_hash(token)
        # Every hash is compared in full, so the time taken says nothing about any of them.
        if holders := [caller for known, caller in self._keys if hmac.compare_digest(known, digest)]:
            return holders[0]
        if self.oauth and (caller := await self.oauth.caller(token, endpoint)):
            return caller
        raise HttpError(401, "invalid_token", "the key or token is not known; send the key, not its hash")


class OAuth:
    """An OAuth resource server: checks an issuer's JWTs, and tells clients where to get one."""

    def __init__(self, settings: OAuthSettings, public_url: str) -> None:
        self._settings, self._public_url = settings, public_url
        self._keys = IssuerKeys(settings)
        self._audience = settings.audience or [
            public_url + path for path in ("", "/", "/mcp", "/mcp/", "/sse")
        ]
        # A token that was given to ChatGPT for this route opens no other.
        self._research_audience = settings.research_audience or [
            public_url + RESEARCH_PATH + ending for ending in ("", "/")
        ]

    async def caller(self, token: str, endpoint: str) -> Caller | None:
        """None unless the issuer signed it."""
        audience = self._research_audience if endpoint == RESEARCH_PATH else self._audience
        if (claims := await self._claims(token, audience)) is None:
            return None
        scopes = _scopes(claims)
        if missing := [scope for scope in self._settings.required_scopes if scope not in scopes]:
            raise HttpError(403, "insufficient_scope", f"the token lacks the scope {missing[0]}; ask for it")
        client = claims.get("client_id") or claims.get("azp")
        may_write = self._settings.write_scope in scopes
        user = f"oauth {(claims.get('sub'), client)}"
        return Caller(user, site_set(self._settings.sites), may_write, is_oauth=True)

    def metadata(self, endpoint: str, *, writes: bool) -> dict[str, Any]:
        """RFC 9728. Clients ask for the scopes in it, so only a server that writes names that one."""
        scopes = self._scopes_to_write if writes else self._settings.required_scopes
        return {
            "resource": self._public_url + endpoint,
            "authorization_servers": [self._settings.issuer],
            "bearer_methods_supported": ["header"],
        } | ({"scopes_supported": scopes} if scopes else {})

    def challenge(self, endpoint: str) -> dict[str, str]:
        """What a client needs from WWW-Authenticate to sign in."""
        parts = urlsplit(self._public_url)
        url = parts._replace(path=METADATA_PATH + parts.path + endpoint).geturl()
        scope = " ".join(self._settings.required_scopes)
        return {"resource_metadata": url} | ({"scope": scope} if scope else {})

    def refusal_to_write(self, endpoint: str) -> HttpError:
        """It lets a client sign in again for more."""
        fields = {
            "error": "insufficient_scope",
            **self.challenge(endpoint),
            "scope": " ".join(self._scopes_to_write),
        }
        advice = f"this tool writes, and the token lacks the scope {self._settings.write_scope}; ask for it"
        return HttpError(403, "insufficient_scope", advice, _challenge_header(fields))

    @property
    def _scopes_to_write(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._settings.required_scopes, self._settings.write_scope]))

    async def _claims(self, token: str, audience: Sequence[str]) -> dict[str, Any] | None:
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.PyJWTError, RecursionError):
            return None
        if (algorithm := header.get("alg")) not in _ALGORITHMS:
            return None
        for key in await self._keys.named(header.get("kid")):
            if key.get("alg", algorithm) != algorithm:
                continue
            try:
                return jwt.decode(
                    token,
                    jwt.PyJWK(key, algorithm),
                    algorithms=[algorithm],
                    audience=audience,
                    issuer=self._settings.issuer,
                    leeway=_CLOCK_SKEW_S,
                    options={"require": ["exp", "iss", "aud"], "verify_iat": False},
                )
            except (jwt.PyJWTError, ValueError, TypeError, KeyError) as error:
                # Claims are checked after the signature, so only a real token's holder learns the reason.
                if reason := _REASONS.get(type(error)):
                    raise HttpError(401, "invalid_token", reason) from None
        return None


def _challenge_header(fields: dict[str, str]) -> dict[str, str]:
    return {"WWW-Authenticate": "Bearer " + ", ".join(f'{name}="{value}"' for name, value in fields.items())}


def _scopes(claims: dict[str, Any]) -> list[Any]:
    """Issuers differ: `scope` or `scp`, as text or as a list."""
    scopes = claims.get("scope") or claims.get("scp")
    return scopes.split() if isinstance(scopes, str) else scopes if isinstance(scopes, list) else []


class IssuerKeys:
    """A cache of the issuer's public keys (JWKS).

    `jwt.PyJWKClient` would not do: it obeys HTTPS_PROXY, and an outage makes it refuse known keys once its cache
    expires, or else trust withdrawn ones for ever.
    """

    def __init__(self, settings: OAuthSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings, self._clock = settings, clock
        self._keys: list[Jwk] = []
        self._fetched_at = self._tried_at = -math.inf
        self._fetch: asyncio.Task[None] | None = None

    async def named(self, key_id: str | None) -> list[Jwk]:
        """The keys with that id, or all if there is no id. A known key never waits for the issuer."""
        known = self._usable(key_id)
        if not known or self._clock() - self._fetched_at > FRESH_S:
            if not self._fetch and self._clock() - self._tried_at >= _PAUSE_S:
                self._fetch = asyncio.create_task(self._refresh())
            if self._fetch and not known:
                await asyncio.shield(self._fetch)
        if self._clock() - self._fetched_at > USABLE_S:
            advice = "the issuer's keys cannot be fetched; try again, or see the server's log"
            raise HttpError(503, "temporarily_unavailable", advice, {"Retry-After": str(_PAUSE_S)})
        return self._usable(key_id)

    def _usable(self, key_id: str | None) -> list[Jwk]:
        keys = self._keys if self._clock() - self._fetched_at <= USABLE_S else []
        return [key for key in keys if key_id in (None, key.get("kid"))]

    async def _refresh(self) -> None:
        try:
            with anyio.fail_after(_TIMEOUT_S):
                self._keys = await self._download()
            self._fetched_at = self._clock()
        except (SourceError, httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            cause = error if isinstance(error, SourceError) else type(error).__name__
            logger.warning("the issuer's keys cannot be fetched (%s); check auth.oauth", cause)
        finally:
            self._fetch, self._tried_at = None, self._clock()

    async def _download(self) -> list[Jwk]:
        # Loading certificates takes tens of milliseconds.
        context = await anyio.to_thread.run_sync(httpx2.create_ssl_context)
        headers = {"Accept-Encoding": "identity"}
        async with httpx2.AsyncClient(verify=context, trust_env=False, headers=headers) as client:
            url = self._settings.jwks_url or await self._discover(client)
            keys = (await _get_object(client, url)).get("keys")
        if not isinstance(keys, list):
            raise SourceError(f"{url} gives no key set")
        return [key for key in keys if isinstance(key, dict) and key.get("use", "sig") == "sig"]

    async def _discover(self, client: httpx2.AsyncClient) -> str:
        issuer = urlsplit(self._settings.issuer.rstrip("/"))
        for path in (
            f"{issuer.path}/.well-known/openid-configuration",
            f"/.well-known/oauth-authorization-server{issuer.path}",
        ):
            if url := (await _get_object(client, issuer._replace(path=path).geturl())).get("jwks_uri"):
                if urlsplit(str(url))[:2] != issuer[:2]:
                    raise SourceError("its metadata puts them on another host, which jwks_url must name")
                return str(url)
        raise SourceError("it publishes no metadata, so set jwks_url")


async def _get_object(client: httpx2.AsyncClient, url: str) -> dict[str, Any]:
    """Empty unless the address gives a JSON object. Redirects are not followed."""
    body = bytearray()
    async with client.stream("GET", url) as response:
        if response.status_code != 200:
            return {}
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _MAX_BYTES:
                return {}
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
