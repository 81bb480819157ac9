"""The errors in calls from the gateway to a site. Their messages reveal no URL or secret."""

import ssl

import httpx2
from pydantic import ValidationError

from sitehub_core.model.errors import HubError, NoQuestionsError, NotFoundError, RequestError, SourceError

MAX_WIRE_BYTES = 8 * 1024 * 1024
"""The largest message that is read from a site."""
MAX_ERROR_CHARS = 2500
"""The length at which a site's error message is cut. It is long, as an "unknown section" error lists the headings."""
MAX_QUOTED_ID_CHARS = 120
_MAX_CAUSE_DEPTH = 8

TOO_LARGE = "the site's reply is too large; ask for less, or check the site"
MALFORMED = "the site's reply is malformed; check that the address is this site's MCP server"
UNREACHABLE = "the site is unreachable; check that its server is running, and its url"
BUSY = "the gateway is busy with other calls; try again in a moment"
LOST = "the connection to the site was lost; the gateway is reconnecting, so try again"

# The first entry that matches any of an error's causes gives the message.
_MESSAGE_BY_CAUSE: dict[type | tuple[type, ...], str] = {
    ssl.SSLError: "the site's TLS certificate was not accepted; check it and the url",
    httpx2.ConnectError: UNREACHABLE,
    (FileNotFoundError, PermissionError): "the site's command cannot be started; give its absolute path",
    ValidationError: MALFORMED,
}


class ClientError(HubError):
    """A site could not be reached, did not answer in time, or sent a reply that cannot be used."""


def site_error(fault: object, text: str) -> HubError:
    """Rebuild the exception that a hex-site-hub server raised, from its error reply. `fault` is the kind of error."""
    if fault == "request":
        return RequestError(text)
    if fault == "not_found":
        return NotFoundError(text)
    if fault == "no_questions":
        return NoQuestionsError(text)
    return SourceError(text)


def describe_failure(error: BaseException) -> str:
    """Return a safe message for a failed connection or call, or "" if its cause is not recognised."""
    causes = _with_causes(error)
    for cause in causes:
        if isinstance(cause, ClientError):
            return str(cause)
    for error_class, message in _MESSAGE_BY_CAUSE.items():
        if any(isinstance(cause, error_class) for cause in causes):
            return message
    return ""


def _with_causes(error: BaseException | None, depth: int = 0) -> list[BaseException]:
    """Return an exception followed by all its causes and, for an exception group, its members, depth first."""
    if error is None or depth > _MAX_CAUSE_DEPTH:
        return []
    errors = [error]
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            errors += _with_causes(member, depth + 1)
    else:
        errors += _with_causes(error.__cause__ or error.__context__, depth + 1)
    return errors
