"""Reading what a site's own files say about where it is published."""

import ipaddress
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from sitehub_core.model.settings import is_web_address
from sitehub_core.text.decoding import decode

_MOST_BYTES = 1_000_000
_PLACEHOLDER = re.compile(r"(www\.)?(example\.(com|org|net)|yoursite\.com)|your-docusaurus-.*")


def read_text(file: Path) -> str:
    """The start of a file, or nothing if it cannot be read."""
    with suppress(OSError, UnicodeError):
        if file.is_file():
            with file.open("rb") as opened:
                return decode(opened.read(_MOST_BYTES))
    return ""


def script_value(script: str, key: str) -> str:
    """The first plain string that a JavaScript configuration gives a key or a constant."""
    found = re.search(rf"""\b{key}["']?\s*[:=]\s*["'`]([^"'`$\n]*)["'`]""", script)
    return found[1] if found else ""


def configured_address(text: str) -> str:
    """Empty for the placeholder that a generator puts in a new project."""
    is_real = is_web_address(text := text.strip()) and not _PLACEHOLDER.fullmatch(
        urlsplit(text).hostname or ""
    )
    return text if is_real else ""


def public_address(text: str) -> str:
    """Also empty for an address that works only on the machine that built the site."""
    address = configured_address(text)
    host = urlsplit(address).hostname or ""
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_loopback or ipaddress.ip_address(host).is_unspecified:
            return ""
    return "" if host.rpartition(".")[2] == "localhost" else address


def named_address(*folders: Path) -> str:
    """From the first CNAME file, which is how GitHub Pages is told a site's domain."""
    names = (name for folder in folders for name in read_text(folder / "CNAME").split()[:1])
    return next((public_address(name if "://" in name else f"https://{name}/") for name in names), "")
