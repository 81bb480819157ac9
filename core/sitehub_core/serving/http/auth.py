"""Authentication: identifying the sender of an HTTP request by an API key or an OAuth token."""

import hmac

from starlette.requests import Request

from sitehub_core.serving.caller import ANONYMOUS, AllowedSites, Caller, allowed_sites
from sitehub_core.serving.http.errors import REALM, HttpError, challenge_header
from sitehub_core.serving.http.oauth import OAuthResourceServer
from sitehub_core.serving.settings import AuthSettings, key_hash


class Authenticator:
    """The check that identifies a request's caller by its bearer token, which is an API key or an OAuth token."""

    def __init__(self, auth: AuthSettings, public_url: str) -> None:
        self._is_enabled = auth.is_enabled
        self._callers_by_key_hash: dict[str, Caller] = {}
        for number, key in enumerate(auth.keys):
            self._callers_by_key_hash[key.sha256] = Caller(
                f"key {number}",
                sites=allowed_sites(key.sites),
                may_write=key.write,
                rate_per_minute=key.rate_per_minute,
            )
        self.oauth = OAuthResourceServer(auth.oauth, public_url) if auth.oauth else None

    @property
    def site_selections(self) -> set[AllowedSites]:
        """The distinct sets of sites that the configured API keys and OAuth tokens may see.

        None stands for all sites.
        """
        selections = {caller.sites for caller in self._callers_by_key_hash.values()}
        if self.oauth:
            selections.add(self.oauth.sites)
        return selections

    async def identify(self, request: Request, resource_path: str) -> Caller:
        """Return the sender of a request, or raise `HttpError` if the request has no valid key or token.

        With no authentication set, every sender is `ANONYMOUS`. `resource_path` is the OAuth resource that a token
        must be for, such as `/mcp`.
        """
        if not self._is_enabled:
            return ANONYMOUS
        token = _bearer_token(request)
        try:
            return await self._find_caller(token, resource_path)
        except HttpError as refusal:
            if refusal.status in (401, 403):
                # RFC 6750: the challenge names no error when no token was sent.
                error_code = refusal.code if token else None
                refusal.headers |= self._challenge(error_code, resource_path)
            raise

    async def _find_caller(self, token: str, resource_path: str) -> Caller:
        """Return the caller who holds a bearer token, trying the API keys first and OAuth second."""
        if not token:
            raise HttpError(401, "unauthorized", "a key is needed; send the header Authorization: Bearer KEY")
        caller = self._find_key_holder(token)
        if caller is None and self.oauth:
            caller = await self.oauth.identify(token, resource_path)
        if caller is None:
            raise HttpError(401, "invalid_token", "the key or token is not known; send the key, not its hash")
        return caller

    def _find_key_holder(self, key: str) -> Caller | None:
        """Return the caller whom an API key belongs to, or None if the key is not configured."""
        sent_hash = key_hash(key)
        holder = None
        # Every hash is compared in full, so the time taken says nothing about any of them.
        for known_hash, caller in self._callers_by_key_hash.items():
            if hmac.compare_digest(known_hash, sent_hash):
                holder = caller
        return holder

    def _challenge(self, error_code: str | None, resource_path: str) -> dict[str, str]:
        """Return the `WWW-Authenticate` header that tells a refused client how to authenticate."""
        fields = {}
        if error_code:
            fields["error"] = error_code
        if self.oauth:
            fields |= self.oauth.challenge_fields(resource_path)
        else:
            fields["realm"] = REALM
        return challenge_header(fields)


def _bearer_token(request: Request) -> str:
    """Return the token in a request's `Authorization: Bearer TOKEN` header, or an empty string if there is none."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return ""
    return token.strip()
