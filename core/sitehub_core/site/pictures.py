"""Gets an item's picture for a model to look at: chooses one, fetches it from an allowed host, and shrinks it."""

import io
import threading
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import anyio

from sitehub_core.content.markdown_events import parse_events
from sitehub_core.model.deadline import MAX_WAIT_S, Deadline
from sitehub_core.model.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, PICTURE_BYTES, PICTURE_SIDE
from sitehub_core.model.settings import is_web_address
from sitehub_core.model.source import BaseSource
from sitehub_core.sources.fetcher import Fetcher, FetchError, RedirectRefusedError
from sitehub_core.sources.hosts import DEFAULT_PORTS, host_of, is_on_host

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow reads many more formats, some by running another program.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".bmp")
_JPEG_QUALITIES = (85, 70, 55)
_MAX_URLS_TRIED = 3
_MAX_SHOWN_HOST_CHARS = 100
_IMAGE_HOSTS_ADVICE = "if that host is the site's, its owner can add it to image_hosts"
# A large image takes hundreds of megabytes to decode, so only one is decoded at a time.
_decoding_lock = threading.Lock()


class NoPictureError(Exception):
    """An item's picture cannot be given. The message is the reason, worded to follow "No picture: "."""


class Pictures:
    """Fetches and shrinks the pictures of one site's items."""

    def __init__(self, source: BaseSource[Any]) -> None:
        self._source = source
        self._fetcher = Fetcher(silence_s=MAX_WAIT_S, total_s=MAX_WAIT_S, user_agent="hex-site-hub")

    async def of(self, page: Mapping[str, Any], deadline: Deadline) -> bytes:
        """Return the first usable picture of a `get_content` reply as a small JPEG, or raise `NoPictureError`.

        The reply's links must already be whole URLs, and signed if they need to be.
        """
        urls = self._allowed_urls(page)
        errors: list[NoPictureError] = []
        with deadline.scope():
            for url in urls[:_MAX_URLS_TRIED]:
                try:
                    data = await self._fetch(url)
                    return await anyio.to_thread.run_sync(_shrink, data, abandon_on_cancel=True)
                except NoPictureError as error:
                    errors.append(error)
            raise errors[0]
        raise NoPictureError("it did not come in time; try again, or raise the site's timeout_s")

    async def aclose(self) -> None:
        """Close the open connections."""
        await self._fetcher.aclose()

    def _allowed_urls(self, page: Mapping[str, Any]) -> list[str]:
        """Return the URLs of a reply's images that may be fetched. Raise `NoPictureError` if there are none."""
        urls = [url for url in dict.fromkeys(_image_urls(page)) if url]
        if not urls:
            raise NoPictureError("this item has none, or none in this page of its text")
        web_urls = [url for url in urls if is_web_address(url)]
        if not web_urls:
            raise NoPictureError(
                "its images are embedded, or have relative addresses that cannot be followed"
            )
        allowed_urls = [url for url in web_urls if self._is_allowed(url)]
        if not allowed_urls:
            _login, _, host = urlsplit(web_urls[0]).netloc.rpartition("@")
            raise NoPictureError(
                f"it is on {host[:_MAX_SHOWN_HOST_CHARS]}, which the settings do not name; {_IMAGE_HOSTS_ADVICE}"
            )
        return allowed_urls

    def _is_allowed(self, url: str) -> bool:
        """Return whether an image URL may be fetched, judging by its host.

        The allowed hosts are that of the site's `base_url`, that of its object storage, and its `image_hosts`. The URL
        comes from an item's content, which must not be able to make the server call any other service.
        """
        settings = self._source.settings
        base_url = str(getattr(settings, "base_url", ""))
        # The link to any object key shows the storage's host, whichever of the storage settings decide it.
        storage_url = self._source.link("key").url or ""
        if is_on_host(url, base_url) or is_on_host(url, storage_url):
            return True
        return any(_matches_image_host(url, entry) for entry in settings.image_hosts)

    async def _fetch(self, url: str) -> bytes:
        try:
            fetched = await self._fetcher.get(
                url, max_bytes=MAX_IMAGE_BYTES, may_follow=lambda _, target: self._is_allowed(target)
            )
        except RedirectRefusedError as error:
            raise NoPictureError(f"its address {error}; {_IMAGE_HOSTS_ADVICE}") from None
        except FetchError as error:
            raise NoPictureError(f"its address {error}") from None
        except Exception as error:
            # No failure here may cost the caller the item's text. The error's message may hold a secret.
            cause = type(error).__name__
            raise NoPictureError(f"its address, or the proxy's, cannot be used ({cause})") from None
        if fetched.status != HTTPStatus.OK:
            raise NoPictureError(f"its address answers with HTTP {fetched.status}")
        return fetched.body


def _matches_image_host(url: str, entry: str) -> bool:
    """Return whether a URL matches one `image_hosts` pattern, such as `*.example.net`.

    A pattern without a port matches every port.
    """
    entry_url = f"https://{entry}"
    host = host_of(url)
    pattern = host_of(entry_url)
    if not host or not pattern:
        return False
    parts = urlsplit(url)
    port = parts.port or DEFAULT_PORTS[parts.scheme]
    return fnmatchcase(host.name, pattern.name) and urlsplit(entry_url).port in (None, port)


def _image_urls(page: Mapping[str, Any]) -> Iterator[str]:
    """Yield a reply's image URLs, best first: the thumbnail, the item if it is an image, then those in its text."""
    from selectolax.lexbor import LexborHTMLParser

    yield str(page.get("thumbnail_url") or "")

    item_url = page["url"] or ""
    without_query, _, _ = item_url.partition("?")
    if page["type"] == "image" or without_query.lower().endswith(_IMAGE_SUFFIXES):
        yield item_url

    for name, tag, value, *_ in parse_events(page["content"]):
        if name == "Start" and tag == "Image":
            yield value["dest_url"]
        elif name in ("Html", "InlineHtml"):
            for image in LexborHTMLParser(value).css("img[src]"):
                yield image.attributes["src"] or ""


def _shrink(data: bytes) -> bytes:
    """Convert an image file to a JPEG of limited pixel dimensions and byte size. Call this in a worker thread."""
    from PIL import Image

    too_large = NoPictureError(f"it has over {MAX_IMAGE_PIXELS // 1_000_000} million pixels")
    with _decoding_lock:
        anyio.from_thread.check_cancelled()
        try:
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            if image.width * image.height <= MAX_IMAGE_PIXELS:
                return _encode_jpeg(_make_thumbnail(image))
        except Image.DecompressionBombError:
            raise too_large from None
        except Exception:  # Each decoder has errors of its own.
            raise NoPictureError(f"it is damaged, or is not one of {', '.join(_FORMATS)}") from None
    raise too_large


def _make_thumbnail(image: "Image") -> "Image":
    """Return a small, upright copy of an image on white, without its metadata, such as where it was taken."""
    from PIL import Image, ImageOps

    if image.mode == "I;16":  # Converting 16-bit grey would clip its values, and not scale them.
        image = image.point(lambda value: value / 256).convert("L")
    elif image.mode in ("1", "P") or "transparency" in image.info:  # These would shrink without smoothing.
        image = image.convert("RGBA")
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    thumbnail = Image.new("RGB", upright.size, "white")
    thumbnail.paste(upright, mask=upright)
    return thumbnail


def _encode_jpeg(image: "Image") -> bytes:
    """Encode an image as a JPEG of at most `PICTURE_BYTES`, lowering first its quality and then its dimensions."""
    while True:
        for quality in _JPEG_QUALITIES:
            jpeg = io.BytesIO()
            image.save(jpeg, "JPEG", quality=quality, optimize=True)
            if jpeg.tell() <= PICTURE_BYTES:
                return jpeg.getvalue()
        side = max(image.size) * 3 // 4
        image.thumbnail((side, side))
