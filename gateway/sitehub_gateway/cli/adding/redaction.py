"""Finding and masking the secrets in a new site's settings: a DSN's password, and a URL's query string."""

import re
from collections.abc import Mapping
from typing import Any

LOCATION_KEYS = ("dsn", "path", "base_url")
"""The settings that say where a site's content is. Only these hold user input, so only they may hold a secret."""

# In mysql://reader:PASSWORD@host, everything from "://" to the last "@".
_LOGIN = re.compile(r"(?P<user>://[^:/@]*:).*@", re.DOTALL)
# A URL such as https://example.com/index.json?token=abc.
_URL_WITH_QUERY = re.compile(r"^(?P<before_query>https?://[^?]*\?).*")
_PASSWORD_OR_QUERY = re.compile(
    r"""
    ://[^:/@]*: .+ @           # A password that is not empty,
    | ^https?://[^?]* \? .     # or a query string that is not empty.
    """,
    re.DOTALL | re.VERBOSE,
)
# ${NAME} or ${NAME:-default}, but not the escaped form $${NAME}.
_VARIABLE_REFERENCE = re.compile(r"(?<!\$)\$\{\w+(?::-(?P<default>[^}]*))?\}")


def mask_secrets(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of a site's table that is safe to print, with `***` for each password and query string."""
    masked = dict(table)
    for key in LOCATION_KEYS:
        if key in table:
            without_password = _LOGIN.sub(r"\g<user>***@", table[key])
            masked[key] = _URL_WITH_QUERY.sub(r"\g<before_query>***", without_password)
    return masked


def has_literal_secret(table: Mapping[str, Any]) -> bool:
    """Return whether a site's table spells out a password, or a URL's query string, which may hold a token."""
    for key in LOCATION_KEYS:
        # A variable's default is spelled out in the file, but the variable's value is not.
        literal_text = _VARIABLE_REFERENCE.sub(r"\g<default>", table.get(key, ""))
        if _PASSWORD_OR_QUERY.search(literal_text):
            return True
    return False
