"""Reading a site's project files, such as its configuration and its CNAME, to learn where the site is published."""

import ipaddress
import re
from pathlib import Path
from urllib.parse import urlsplit

from sitehub_core.model.settings import is_web_address
from sitehub_core.text.decoding import decode

_MAX_FILE_BYTES = 1_000_000
# The hosts that generators write into the configuration of a new project.
_PLACEHOLDER_HOST = re.compile(r"(www\.)?(example\.(com|org|net)|yoursite\.com)|your-docusaurus-.*")


def read_text(file: Path) -> str:
    """Return the text of a file's first megabyte, or "" if the file is missing, unreadable or not text."""
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as stream:
            return decode(stream.read(_MAX_FILE_BYTES))
    except (OSError, UnicodeError):
        return ""


def script_value(script: str, key: str) -> str:
    """Return the first string literal that JavaScript source assigns to a name, as in `url: "…"`, or ""."""
    assignment = re.search(rf"""\b{key}["']?\s*[:=]\s*["'`](?P<value>[^"'`$\n]*)["'`]""", script)
    return assignment["value"] if assignment else ""


def configured_address(text: str) -> str:
    """Check a URL from a site's configuration. Return it, or "" if it is invalid or a placeholder like example.com."""
    address = text.strip()
    if not is_web_address(address):
        return ""
    if _PLACEHOLDER_HOST.fullmatch(_host_of(address)):
        return ""
    return address


def public_address(text: str) -> str:
    """Check a URL from a site's configuration. Return it, or "" if it is invalid, a placeholder, or on localhost."""
    address = configured_address(text)
    if _is_local_host(_host_of(address)):
        return ""
    return address


def cname_address(*folders: Path) -> str:
    """Return the site's URL from the first non-empty CNAME file in the folders, or "" if there is no public URL.

    A CNAME file tells GitHub Pages a site's domain.
    """
    for folder in folders:
        names = read_text(folder / "CNAME").split()
        if not names:
            continue
        name = names[0]
        address = name if "://" in name else f"https://{name}/"
        return public_address(address)
    return ""


def _host_of(address: str) -> str:
    return urlsplit(address).hostname or ""


def _is_local_host(host: str) -> bool:
    """Return whether a host name or an IP address works only on the machine that built the site."""
    try:
        ip_address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return ip_address.is_loopback or ip_address.is_unspecified
