"""Deciding whether an OAuth token grants a scope that the settings name.

The settings write a scope as clients must ask for it, and most issuers put that same string in the token. Microsoft
Entra does not: a client asks for `api://APP/read`, and the token has `"scp": "read"`, with the application in `aud`.

Entra's `roles` claim is never read. Roles are assigned by an administrator and come with every token, whatever the
client asked for, so a role that happens to be called `write` must not allow writing.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Claims = Mapping[str, Any]

# An Entra application's client ID, such as `00001111-aaaa-2222-bbbb-3333cccc4444`.
_CLIENT_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def grants_scope(claims: Claims, scope: str, configured_audience: Sequence[str]) -> bool:
    """Return whether the claims of a verified token grant a scope, under its full name or Entra's short name.

    A short name such as `write` counts only if the token is for the application that the scope belongs to, since any
    other application may have a scope of the same name.
    """
    granted = _granted_scopes(claims)
    if scope in granted:
        return True
    if not _is_entra_user_token(claims):
        return False
    application_uri, _, short_name = scope.rpartition("/")
    if not application_uri or short_name not in granted:
        return False
    return _is_same_application(claims["aud"], application_uri, configured_audience)


def _granted_scopes(claims: Claims) -> list[Any]:
    """Return the scopes that a token lists. Issuers use the claim `scope` or `scp`, holding text or a list."""
    scopes = claims.get("scope") or claims.get("scp")
    if isinstance(scopes, str):
        return scopes.split()
    if isinstance(scopes, list):
        return scopes
    return []


def _is_entra_user_token(claims: Claims) -> bool:
    """Return whether a token looks like one that Microsoft Entra issues for a signed-in user.

    Such a token has no `scope` claim, and its `tid` (tenant), `aud` and `scp` claims are all strings.
    """
    if "scope" in claims:
        return False
    return all(isinstance(claims.get(name), str) for name in ("tid", "aud", "scp"))


def _is_same_application(
    token_audience: str, application_uri: str, configured_audience: Sequence[str]
) -> bool:
    """Return whether an Entra token's `aud` is the application that a URI such as `api://APP` identifies.

    In a version 1 token, `aud` is usually the URI itself. In a version 2 token it is the application's client ID.
    """
    if token_audience.rstrip("/") == application_uri.rstrip("/"):
        return True
    if not _CLIENT_ID.fullmatch(token_audience):
        return False
    _, _, last_segment = application_uri.rpartition("/")
    if _CLIENT_ID.fullmatch(last_segment):
        return last_segment.lower() == token_audience.lower()
    # A URI such as `https://example.com/hub/mcp` does not reveal its client ID. The settings tie the two together
    # only if `audience` names that client ID and nothing else.
    return list(configured_audience) == [token_audience]
