"""What a source stores becomes a link at the time of the reply, so no index holds a signature."""

import logging
import re
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from urllib.parse import quote, urlsplit

import anyio.to_thread

from sitehub_core.model.source import BaseSource, Link, SettingsT
from sitehub_core.sources.storage.settings import StorageSettings

logger = logging.getLogger(__name__)

_FINISHED_LINK = re.compile(r"(?:https?|ftps?|ed2k|thunder)://|magnet:\?", re.IGNORECASE)
_OTHER_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://|(?:javascript|vbscript|data):", re.IGNORECASE)
_OBJECT_ADDRESS = re.compile(r"(?:oss|s3|cos)://([^/]+)/(.*)", re.IGNORECASE)
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_BARE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
_OSS_PROCESS = "x-oss-process="
# How the clouds and CDNs are told to resize an image. Any other question mark is part of a key.
_INSTRUCTION = re.compile(
    r"\?(?=x-(?:oss|image|tos|bce)-process=|imageView2?/|imageMogr2?/|watermark/|imageslim)"
)
_MAINLAND_OSS = re.compile(r"oss-cn-(?!hongkong)[\w-]+\.aliyuncs\.com")
_NO_LINK = Link(None)

Signer = Callable[[str, str], str]
"""Signs a key and an image-processing instruction, which may be empty. It makes no request."""


class Storage:
    """Turns object keys into public or signed links, or into links under `base_url` if it has no settings."""

    def __init__(self, settings: StorageSettings | None, base_url: str = "") -> None:
        self._settings = settings
        self._base_url = base_url
        self._signer: Signer | None = None

    @staticmethod
    def is_key(stored: str) -> bool:
        """Whether it takes storage settings to make a link of this."""
        return not (_FINISHED_LINK.match(stored) or stored.startswith("//"))

    @property
    def warnings(self) -> list[str]:
        settings = self._settings
        if not settings or settings.custom_domain or not _MAINLAND_OSS.search(settings.endpoint):
            return []
        return [
            "Aliyun answers links to a mainland `endpoint` with PublicEndpointForbidden for accounts opened since "
            "March 2025; if yours is one, bind a domain to the bucket and set `storage.custom_domain`"
        ]

    async def prepare(self) -> None:
        """Import the signing library off the event loop. Otherwise the first `link` does it in place."""
        if self._settings and self._settings.bucket and not self._signer:
            self._signer = await anyio.to_thread.run_sync(_make_signer, self._settings)

    def link(self, stored: str) -> Link:
        """A finished link passes through. A key that cannot become one gives no `url`."""
        stored = stored.strip() if self._settings else under_base(self._base_url, stored.strip())
        if not self.is_key(stored):
            return Link(f"https:{stored}" if stored.startswith("//") else stored)
        if not self._settings:
            return _NO_LINK
        location, instruction, *_ = *_INSTRUCTION.split(stored, maxsplit=1), ""
        if not (key := _key(location, self._settings.bucket)):
            return _NO_LINK
        if self._settings.public_base:
            query = f"?{quote(instruction, safe='/,=!')}" if instruction else ""
            return Link(f"{self._settings.public_base}/{quote(key)}{query}")
        return self._signed(self._settings, key, instruction)

    def _signed(self, settings: StorageSettings, key: str, process: str) -> Link:
        self._signer = self._signer or _make_signer(settings)
        # Signatures count whole seconds, and OSS rounds the lifetime down as well.
        expires_at = int(time.time()) + settings.link_ttl_s - 1
        try:
            return Link(self._signer(key, process), expires_at)
        except Exception as error:  # Each library has errors of its own, and one key must not fail a search.
            logger.warning("the key %r cannot be signed (%s); check `storage`", key, type(error).__name__)
            return _NO_LINK


class StorageSource(BaseSource[SettingsT]):
    """A source whose items link to files in object storage. Its constructor sets `storage`."""

    storage: Storage

    def link(self, stored: str) -> Link:
        return self.storage.link(stored)

    async def diagnose(self) -> Sequence[str]:
        return [*await super().diagnose(), *self.storage.warnings]

    async def homes(self) -> Sequence[str]:
        # Where any object key leads, whichever settings decide that.
        return [*await super().homes(), (self.link("key").url or "").partition("?")[0]]


def is_absolute(url: str) -> bool:
    return bool(_SCHEME.match(url)) or url.startswith("//")


def under_base(base: str, stored: str) -> str:
    """The address, under `base` if it is a path."""
    if not stored or not is_absolute(base) or _SCHEME.match(stored):
        return stored
    site = urlsplit(base)
    if stored.startswith("//"):
        return f"{site.scheme}:{stored}"
    folder = site.path.rstrip("/") + "/"
    path = _BARE_PERCENT.sub("%25", stored.removeprefix(folder).lstrip("/"))
    path = quote(path, safe="/%?#&=+:@,;~!$'()*")
    return f"{site.scheme}://{site.netloc}{folder}{path}"


def _key(location: str, bucket: str) -> str:
    """Empty if it names another bucket, is no key at all, or would lead a browser out of the base."""
    if address := _OBJECT_ADDRESS.fullmatch(location):
        if bucket and address[1] != bucket:
            return ""
        location = address[2]
    elif _OTHER_SCHEME.match(location):
        return ""
    key = location.removeprefix("./").lstrip("/")
    return "" if {".", ".."} & set(key.split("/")) else key


def _make_signer(settings: StorageSettings) -> Signer:
    """Slow the first time: it imports the library."""
    return _oss_signer(settings) if settings.scheme == "oss" else _s3_signer(settings)


def _oss_signer(settings: StorageSettings) -> Signer:
    import alibabacloud_oss_v2 as oss

    login = settings.key_id.get_secret_value(), settings.secret.get_secret_value()
    config = oss.Config(
        region=settings.signing_region,
        endpoint=settings.custom_domain or settings.service_url,
        use_cname=bool(settings.custom_domain),
        signature_version="v4",
        credentials_provider=oss.credentials.StaticCredentialsProvider(*login),
    )
    client = oss.Client(config)

    def sign(key: str, process: str) -> str:
        own = process.removeprefix(_OSS_PROCESS) if process.startswith(_OSS_PROCESS) else None
        request = oss.GetObjectRequest(bucket=settings.bucket, key=key, process=own)
        return str(client.presign(request, expires=timedelta(seconds=settings.link_ttl_s)).url)

    return sign


def _s3_signer(settings: StorageSettings) -> Signer:
    from minio import Minio

    service = urlsplit(settings.service_url)
    client = Minio(
        endpoint=service.netloc,
        secure=service.scheme == "https",
        access_key=settings.key_id.get_secret_value(),
        secret_key=settings.secret.get_secret_value(),
        # With no region, it would ask the server for one.
        region=settings.signing_region,
    )
    if settings.is_virtual_hosted:
        client.enable_virtual_style_endpoint()  # type: ignore[no-untyped-call]
    else:
        client.disable_virtual_style_endpoint()  # type: ignore[no-untyped-call]

    def sign(key: str, process: str) -> str:
        return client.presigned_get_object(
            bucket_name=settings.bucket,
            object_name=key,
            expires=timedelta(seconds=settings.link_ttl_s),
            extra_query_params=dict([process.partition("=")[::2]]) if process else None,
        )

    return sign
