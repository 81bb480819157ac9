"""The hub as an OAuth resource server: verifying an issuer's JWTs, and telling clients where to get one."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import jwt

from sitehub_core.serving.caller import Caller, allowed_sites
from sitehub_core.serving.http.errors import HttpError, challenge_header
from sitehub_core.serving.http.issuer_keys import IssuerKeys, Jwk
from sitehub_core.serving.http.paths import MCP_PATH, METADATA_PATH, RESEARCH_PATH, SSE_PATH
from sitehub_core.serving.http.scopes import Claims, grants_scope
from sitehub_core.serving.settings import OAuthSettings

# No HMAC: its key would be one that the issuer publishes.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_CLOCK_SKEW_S = 5
_ADVICE_BY_ERROR: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "the token has expired; sign in again",
    jwt.ImmatureSignatureError: "the token is not valid yet; check both machines' clocks",
    jwt.InvalidAudienceError: "the token is for another audience; check auth.oauth.audience, or research_audience",
    jwt.InvalidIssuerError: "the token is from another issuer; check auth.oauth.issuer",
    jwt.MissingRequiredClaimError: "the token lacks exp, iss or aud; check the issuer's settings",
}

# What may follow `public_url` in a token's `aud`, unless the settings name the audience.
_DEFAULT_AUDIENCE_PATHS = ("", "/", MCP_PATH, f"{MCP_PATH}/", SSE_PATH)
# The research route has an audience of its own, so that a token that was given to ChatGPT opens no other route.
_DEFAULT_RESEARCH_AUDIENCE_PATHS = (RESEARCH_PATH, f"{RESEARCH_PATH}/")


class OAuthResourceServer:
    """An OAuth resource server, which verifies one issuer's JWTs and tells clients where to get a token.

    In the methods, `resource_path` is the path that the client connects to: `/mcp`, `/sse` or `/research/mcp`.
    """

    def __init__(self, settings: OAuthSettings, public_url: str) -> None:
        self._settings = settings
        self._public_url = public_url
        self._issuer_keys = IssuerKeys(settings)
        self.sites = allowed_sites(settings.sites)

    async def identify(self, token: str, resource_path: str) -> Caller | None:
        """Return the caller whom a JWT was issued to, or None if the configured issuer did not sign the token.

        Raises `HttpError` if the token is genuine, but has expired, is for another audience or lacks a required scope.
        """
        audience = self._accepted_audience(resource_path)
        claims = await self._verify(token, audience)
        if claims is None:
            return None
        for scope in self._settings.required_scopes:
            if not grants_scope(claims, scope, audience):
                raise HttpError(403, "insufficient_scope", f"the token lacks the scope {scope}; ask for it")
        user = claims.get("sub")
        client = claims.get("client_id") or claims.get("azp")
        may_write = grants_scope(claims, self._settings.write_scope, audience)
        return Caller(f"oauth {(user, client)}", self.sites, may_write, is_oauth=True)

    def metadata(self, resource_path: str, *, has_writing_tool: bool) -> dict[str, Any]:
        """Return the protected resource metadata (RFC 9728), which tells clients the issuer and the scopes.

        Clients ask for every scope in the metadata, so the write scope is listed only if some tool needs it.
        """
        document: dict[str, Any] = {
            "resource": self._public_url + resource_path,
            "authorization_servers": [self._settings.issuer],
            "bearer_methods_supported": ["header"],
        }
        scopes = self._scopes_for_writing() if has_writing_tool else self._settings.required_scopes
        if scopes:
            document["scopes_supported"] = scopes
        return document

    def challenge_fields(self, resource_path: str) -> dict[str, str]:
        """Return the `WWW-Authenticate` fields that a client needs to sign in: the metadata's URL, and the scopes."""
        public_url = urlsplit(self._public_url)
        metadata_path = METADATA_PATH + public_url.path + resource_path
        fields = {"resource_metadata": public_url._replace(path=metadata_path).geturl()}
        if self._settings.required_scopes:
            fields["scope"] = " ".join(self._settings.required_scopes)
        return fields

    def missing_write_scope_error(self, resource_path: str) -> HttpError:
        """Return the 403 error for a token without the write scope.

        Its `WWW-Authenticate` header asks for that scope.
        """
        fields = {"error": "insufficient_scope", **self.challenge_fields(resource_path)}
        fields["scope"] = " ".join(self._scopes_for_writing())
        advice = f"this tool writes, and the token lacks the scope {self._settings.write_scope}; ask for it"
        return HttpError(403, "insufficient_scope", advice, challenge_header(fields))

    def _scopes_for_writing(self) -> tuple[str, ...]:
        """Return the required scopes followed by the write scope, with no scope repeated."""
        scopes = [*self._settings.required_scopes, self._settings.write_scope]
        return tuple(dict.fromkeys(scopes))

    def _accepted_audience(self, resource_path: str) -> Sequence[str]:
        """Return the audiences that are accepted on a path. A token's `aud` claim must contain one of them."""
        default_paths: Sequence[str]
        if resource_path == RESEARCH_PATH:
            configured = self._settings.research_audience
            default_paths = _DEFAULT_RESEARCH_AUDIENCE_PATHS
        else:
            configured = self._settings.audience
            default_paths = _DEFAULT_AUDIENCE_PATHS
        if configured:
            return configured
        return [self._public_url + path for path in default_paths]

    async def _verify(self, token: str, audience: Sequence[str]) -> Claims | None:
        """Return the claims of a JWT that one of the issuer's keys signed, or None for any other token."""
        try:
            header = jwt.get_unverified_header(token)
        except (jwt.PyJWTError, RecursionError):
            return None
        algorithm = header.get("alg")
        if algorithm not in _ALGORITHMS:
            return None
        for key in await self._issuer_keys.find(header.get("kid")):
            is_for_algorithm = key.get("alg", algorithm) == algorithm
            if not is_for_algorithm:
                continue
            claims = self._decode(token, key, algorithm, audience)
            if claims is not None:
                return claims
        return None

    def _decode(self, token: str, key: Jwk, algorithm: str, audience: Sequence[str]) -> Claims | None:
        """Return a JWT's claims, or None if the given key did not sign it. A wrong claim raises `HttpError` 401."""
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
            advice = _ADVICE_BY_ERROR.get(type(error))
            if advice:
                raise HttpError(401, "invalid_token", advice) from None
            return None
