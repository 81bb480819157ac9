"""What can go wrong between the gateway and a site, in words that give away no address or secret."""

import ssl

import httpx2
from pydantic import ValidationError

from sitehub_core.model.errors import HubError, NotFoundError, RequestError, SourceError

MAX_WIRE_BYTES = 8 * 1024 * 1024
LONGEST_ERROR = 2500  # An unknown section is answered with the outline.
TOO_LARGE = "the site's reply is too large; ask for less, or check the site"
MALFORMED = "the site's reply is malformed; check that the address is this site's MCP server"
UNREACHABLE = "the site is unreachable; check that its server is running, and its url"
BUSY = "the gateway is busy with other calls; try again in a moment"
LOST = "the connection to the site was lost; the gateway is reconnecting, so try again"


class ClientError(HubError):
    """The site could not be reached, was late, or made no sense."""


def site_error(fault: object, text: str) -> HubError:
    """What one of our servers said, as the error that it raised there."""
    return {"request": RequestError, "not_found": NotFoundError}.get(str(fault), SourceError)(text)


def describe(error: BaseException) -> str:
    causes = _causes(error)
    for cause in causes:
        if isinstance(cause, ClientError):
            return str(cause)
    for kinds, text in (
        (ssl.SSLError, "the site's TLS certificate was not accepted; check it and the url"),
        (httpx2.ConnectError, UNREACHABLE),
        (
            (FileNotFoundError, PermissionError),
            "the site's command cannot be started; give its absolute path",
        ),
        (ValidationError, MALFORMED),
    ):
        if any(isinstance(cause, kinds) for cause in causes):
            return text
    return ""


def _causes(error: BaseException | None, depth: int = 0) -> list[BaseException]:
    if error is None or depth > 8:
        return []
    nested = (
        error.exceptions if isinstance(error, BaseExceptionGroup) else [error.__cause__ or error.__context__]
    )
    return [error, *(cause for inner in nested for cause in _causes(inner, depth + 1))]
