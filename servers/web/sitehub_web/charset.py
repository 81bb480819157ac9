"""Decoding of a fetched page, with the charset that its server declares."""

from email.message import Message

from sitehub_core.sources.fetcher import Fetched
from sitehub_core.text.decoding import decode


def decode_reply(fetched: Fetched, encoding: str = "") -> str:
    """Return the text of an HTTP reply, or raise `UnicodeError`. `encoding` is the site's setting of that name."""
    headers = Message()
    headers["content-type"] = fetched.headers.get("content-type", "")
    return decode(fetched.body, encoding, declared=headers.get_content_charset())
