"""Turns a stored object key or path into a link.

That is done anew for each reply to a client, so that signed links, which expire, are never saved in the index.
"""

import logging
import re
import time
from collections.abc import Sequence
from urllib.parse import quote, urlsplit

import anyio.to_thread

from sitehub_core.model.source import BaseSource, Link, SettingsT
from sitehub_core.sources.storage.settings import StorageSettings
from sitehub_core.sources.storage.signers import Signer, make_signer

logger = logging.getLogger(__name__)

_ANY_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
# The start of a link that is served as it was stored.
_SERVED_SCHEME = re.compile(r"(?:https?|ftps?|ed2k|thunder)://|magnet:\?", re.IGNORECASE)
# The start of a URL, which is never taken for an object key. A key may have a colon, as `a:b.png` does.
_URL_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|(?:javascript|vbscript|data):", re.IGNORECASE)
_OBJECT_URL = re.compile(r"(?:oss|s3|cos)://(?P<bucket>[^/]+)/(?P<key>.*)", re.IGNORECASE)
_BARE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_URL_PUNCTUATION = "/%?#&=+:@,;~!$'()*"
# The question mark before an instruction to a cloud or CDN to resize an image, as in `a.png?imageView2/2/w/200`.
# Any other question mark is part of a key.
_INSTRUCTION_SEPARATOR = re.compile(
    r"\?(?=x-(?:oss|image|tos|bce)-process=|imageView2?/|imageMogr2?/|watermark/|imageslim)"
)
_MAINLAND_OSS_HOST = re.compile(r"oss-cn-(?!hongkong)[\w-]+\.aliyuncs\.com")
_NO_LINK = Link(None)


class Storage:
    """Turns object keys into public or signed links. With no storage settings, it puts paths under `base_url`."""

    def __init__(self, settings: StorageSettings | None, base_url: str = "") -> None:
        self._settings = settings
        self._base_url = base_url
        self._signer: Signer | None = None

    @staticmethod
    def is_key(stored: str) -> bool:
        """Return whether a stored location is an object key or a path, rather than a link that is ready to serve."""
        is_link = bool(_SERVED_SCHEME.match(stored)) or stored.startswith("//")
        return not is_link

    @property
    def warnings(self) -> list[str]:
        """The warnings for `doctor` about storage settings whose links may not open."""
        settings = self._settings
        if settings is None or settings.custom_domain:
            return []
        if not _MAINLAND_OSS_HOST.search(settings.endpoint):
            return []
        return [
            "Aliyun answers links to a mainland `endpoint` with PublicEndpointForbidden for accounts opened since "
            "March 2025; if yours is one, bind a domain to the bucket and set `storage.custom_domain`"
        ]

    async def prepare(self) -> None:
        """Import the signing library in a thread, so that the first signed link does not block the event loop."""
        settings = self._settings
        if settings is None or not settings.bucket:
            return
        if self._signer is None:
            self._signer = await anyio.to_thread.run_sync(make_signer, settings)

    def link(self, stored: str) -> Link:
        """Turn a stored URL, path or object key into a link. The link has no `url` if that is not possible."""
        settings = self._settings
        stored = stored.strip()
        if settings is None:
            stored = join_base_url(self._base_url, stored)
        if stored.startswith("//"):
            return Link(f"https:{stored}")
        if not self.is_key(stored):
            return Link(stored)
        if settings is None:
            return _NO_LINK

        location, instruction = _split_instruction(stored)
        key = _object_key(location, settings.bucket)
        if not key:
            return _NO_LINK
        if settings.public_base:
            return _public_link(settings.public_base, key, instruction)
        return self._signed_link(settings, key, instruction)

    def _signed_link(self, settings: StorageSettings, key: str, instruction: str) -> Link:
        if self._signer is None:
            self._signer = make_signer(settings)
        # Signatures count whole seconds, and OSS rounds the lifetime down as well.
        expires_at = int(time.time()) + settings.link_ttl_s - 1
        try:
            return Link(self._signer(key, instruction), expires_at)
        except Exception as error:  # Each library has errors of its own, and one key must not fail a search.
            logger.warning("the key %r cannot be signed (%s); check `storage`", key, type(error).__name__)
            return _NO_LINK


class StorageSource(BaseSource[SettingsT]):
    """The base class of a source whose items link to files in object storage. A subclass must set `storage`."""

    storage: Storage

    def link(self, stored: str) -> Link:
        """Turn an item's stored URL, path or object key into a link, through the site's storage."""
        return self.storage.link(stored)

    async def diagnose(self) -> Sequence[str]:
        """Return the source's warnings for `doctor`, with those about its storage settings."""
        return [*await super().diagnose(), *self.storage.warnings]

    async def homes(self) -> Sequence[str]:
        """Return the site's own URLs, plus one URL on the host that serves its stored files."""
        # The link for a made-up key shows that host, whichever settings decide it.
        sample_link = self.link("key").url or ""
        storage_home, _, _signature = sample_link.partition("?")
        return [*await super().homes(), storage_home]


def is_absolute(url: str) -> bool:
    """Return whether a URL starts with a scheme or with `//`, and so is more than a path."""
    return bool(_ANY_SCHEME.match(url)) or url.startswith("//")


def join_base_url(base: str, stored: str) -> str:
    """Put a stored path under a site's base URL, percent-encoded. A URL that has a scheme is returned unchanged.

    Unlike in a browser, a leading slash stays inside the base: `/p/1` under `https://a.example/blog` gives
    `https://a.example/blog/p/1`, and so does `/blog/p/1`.
    """
    if not stored or _ANY_SCHEME.match(stored):
        return stored
    if not is_absolute(base):
        return stored
    site = urlsplit(base)
    if stored.startswith("//"):
        return f"{site.scheme}:{stored}"
    folder = site.path.rstrip("/") + "/"
    path = stored.removeprefix(folder).lstrip("/")
    path = _BARE_PERCENT.sub("%25", path)
    path = quote(path, safe=_URL_PUNCTUATION)
    return f"{site.scheme}://{site.netloc}{folder}{path}"


def _split_instruction(stored: str) -> tuple[str, str]:
    """Split a stored value into the object's location and an image-processing instruction, which may be empty."""
    separator = _INSTRUCTION_SEPARATOR.search(stored)
    if separator is None:
        return stored, ""
    return stored[: separator.start()], stored[separator.end() :]


def _object_key(location: str, bucket: str) -> str:
    """Return the object key in a stored location, such as `/a.png` or `oss://bucket/a.png`.

    The key is empty if the location is in another bucket, is some other URL, or has a `.` or `..` segment, by which a
    browser could be led out of the base.
    """
    object_url = _OBJECT_URL.fullmatch(location)
    if object_url:
        if bucket and object_url["bucket"] != bucket:
            return ""
        location = object_url["key"]
    elif _URL_SCHEME.match(location):
        return ""
    key = location.removeprefix("./").lstrip("/")
    segments = key.split("/")
    if "." in segments or ".." in segments:
        return ""
    return key


def _public_link(public_base: str, key: str, instruction: str) -> Link:
    url = f"{public_base}/{quote(key)}"
    if instruction:
        url += f"?{quote(instruction, safe='/,=!')}"
    return Link(url)
