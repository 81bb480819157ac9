"""An item's picture, for a model to look at: choosing it, fetching it from a named host, and shrinking it."""

import io
import threading
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import anyio

from sitehub_core.content.events import events
from sitehub_core.model.deadline import LONGEST_WAIT_S, Deadline
from sitehub_core.model.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, PICTURE_BYTES, PICTURE_SIDE
from sitehub_core.model.settings import is_web_address
from sitehub_core.model.source import BaseSource
from sitehub_core.sources.fetcher import Fetcher, FetchError, RedirectRefusedError

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow reads many more, some by running another program.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP")
_ENDINGS = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".bmp")
_QUALITIES = (85, 70, 55)
_MOST_TRIED = 3
_NAME_THE_HOST = "if that host is the site's, its owner can add it to image_hosts"
# A large image takes hundreds of megabytes to decode.
_decoding = threading.Lock()


class NoPictureError(Exception):
    """Its text says why, as the end of a sentence."""


class Pictures:
    """Gets the pictures of one site's items."""

    def __init__(self, source: BaseSource[Any]) -> None:
        self._source = source
        self._fetcher = Fetcher(silence_s=LONGEST_WAIT_S, total_s=LONGEST_WAIT_S, user_agent="hex-site-hub")

    async def of(self, page: Mapping[str, Any], deadline: Deadline) -> bytes:
        """A JPEG for a page of `get_content` whose links are made. Raises `NoPictureError`."""
        if not (written := list(dict.fromkeys(filter(None, _addresses_in(page))))):
            raise NoPictureError("this item has none, or none in this page of its text")
        if not (addresses := list(filter(is_web_address, written))):
            raise NoPictureError(
                "its images are embedded, or have relative addresses that cannot be followed"
            )
        if not (named := list(filter(self._is_named, addresses))):
            host = urlsplit(addresses[0]).netloc.rpartition("@")[2][:100]
            raise NoPictureError(f"it is on {host}, which the settings do not name; {_NAME_THE_HOST}")
        problems: list[NoPictureError] = []
        with deadline.scope():
            for address in named[:_MOST_TRIED]:
                try:
                    image = await self._fetch(address)
                    return await anyio.to_thread.run_sync(_shrunk, image, abandon_on_cancel=True)
                except NoPictureError as error:
                    problems.append(error)
            raise problems[0]
        raise NoPictureError("it did not come in time; try again, or raise the site's timeout_s")

    async def aclose(self) -> None:
        await self._fetcher.aclose()

    async def _fetch(self, address: str) -> bytes:
        try:
            fetched = await self._fetcher.get(
                address, max_bytes=MAX_IMAGE_BYTES, may_follow=lambda _, new: self._is_named(new)
            )
        except RedirectRefusedError as error:
            raise NoPictureError(f"its address {error}; {_NAME_THE_HOST}") from None
        except FetchError as error:
            raise NoPictureError(f"its address {error}") from None
        except (
            Exception
        ) as error:  # Such as for a proxy that httpx does not know. Its text may hold a secret.
            raise NoPictureError(
                f"its address, or the proxy's, cannot be used ({type(error).__name__})"
            ) from None
        if fetched.status != 200:
            raise NoPictureError(f"its address answers with HTTP {fetched.status}")
        return fetched.body

    def _is_named(self, address: str) -> bool:
        if not (place := _place(address)):
            return False
        host, port = place[0], place[1] or (443 if urlsplit(address).scheme == "https" else 80)
        settings = self._source.settings
        # Where any object key leads, whichever of the storage settings decide that.
        homes = map(_place, (str(getattr(settings, "base_url", "")), self._source.link("key").url or ""))
        # Content chooses the address, so it must not reach another service on the site's machine.
        if any(host == name and port in ([own] if own else (80, 443)) for name, own in filter(None, homes)):
            return True
        listed = filter(None, (_place(f"https://{entry}") for entry in settings.image_hosts))
        return any(fnmatchcase(host, pattern) and only in (None, port) for pattern, only in listed)


def _place(address: str) -> tuple[str, int | None] | None:
    """The host, and the port if one is written."""
    if not is_web_address(address):
        return None
    parts = urlsplit(address)
    try:
        return (parts.hostname or "").encode("idna").decode(), parts.port
    except UnicodeError:
        return None


def _addresses_in(page: Mapping[str, Any]) -> Iterator[str]:
    """The thumbnail, the item itself if it is an image, and then the images in its text."""
    from selectolax.lexbor import LexborHTMLParser

    yield str(page.get("thumbnail_url") or "")
    url = page["url"] or ""
    if page["type"] == "image" or url.partition("?")[0].lower().endswith(_ENDINGS):
        yield url
    for name, tag, value, *_ in events(page["content"]):
        if (name, tag) == ("Start", "Image"):
            yield value["dest_url"]
        elif name in ("Html", "InlineHtml"):
            yield from (image.attributes["src"] or "" for image in LexborHTMLParser(value).css("img[src]"))


def _shrunk(data: bytes) -> bytes:
    from PIL import Image

    too_large = NoPictureError(f"it has over {MAX_IMAGE_PIXELS // 1_000_000} million pixels")
    with _decoding:
        anyio.from_thread.check_cancelled()
        try:
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            if image.width * image.height <= MAX_IMAGE_PIXELS:
                return _as_jpeg(_flattened(image))
        except Image.DecompressionBombError:
            raise too_large from None
        except Exception:  # Each decoder has errors of its own.
            raise NoPictureError(f"it is damaged, or is not one of {', '.join(_FORMATS)}") from None
    raise too_large


def _flattened(image: "Image") -> "Image":
    """Small, upright and on white, with none of the original's metadata, such as where it was taken."""
    from PIL import Image, ImageOps

    if image.mode == "I;16":  # Converting would clip its values, and not scale them.
        image = image.point(lambda value: value / 256).convert("L")
    elif image.mode in ("1", "P") or "transparency" in image.info:  # These would shrink without smoothing.
        image = image.convert("RGBA")
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    return flat


def _as_jpeg(image: "Image") -> bytes:
    while True:
        for quality in _QUALITIES:
            image.save(written := io.BytesIO(), "JPEG", quality=quality, optimize=True)
            if written.tell() <= PICTURE_BYTES:
                return written.getvalue()
        image.thumbnail((side := max(image.size) * 3 // 4, side))
