"""The exception with which an HTTP request is refused."""

from collections.abc import Mapping

from starlette.responses import JSONResponse

REALM = "hex-site-hub"


class HttpError(Exception):
    """The refusal of an HTTP request: its status, a short error code, and advice that names the next step."""

    def __init__(self, status: int, code: str, advice: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(advice)
        self.status = status
        self.code = code
        self.headers = dict(headers or {})

    def to_response(self) -> JSONResponse:
        """Return the refusal as an HTTP response, whose JSON body has OAuth's `error` and `error_description`."""
        body = {"error": self.code, "error_description": str(self)}
        return JSONResponse(body, self.status, self.headers)


def challenge_header(fields: Mapping[str, str]) -> dict[str, str]:
    """Return a `WWW-Authenticate` header that asks for a bearer token, such as `Bearer realm="hex-site-hub"`."""
    parameters = ", ".join(f'{name}="{value}"' for name, value in fields.items())
    return {"WWW-Authenticate": f"Bearer {parameters}"}
