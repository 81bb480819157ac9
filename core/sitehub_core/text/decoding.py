"""Text files in the encodings that editors and Windows save them in."""

import codecs
import re
from typing import Annotated

import chardet
from pydantic import AfterValidator

UNENCODABLE = re.compile("[\0\ud800-\udfff]")
"""What no database, index or file name can hold."""

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# Windows-1252 is left out, because damaged UTF-8 would be taken for it.
_CHINESE = ("gb18030", "big5")
# Western text can be valid GBK by chance, but chardet then has next to no confidence in it.
_MIN_CONFIDENCE = 0.005
_MISREAD = 'some characters may be misread; save it as UTF-8, or set `encoding`, such as "windows-1252"'


def decode(data: bytes, encoding: str = "") -> str:
    return decode_with_warning(data, encoding)[0]


def decode_with_warning(data: bytes, encoding: str = "") -> tuple[str, str]:
    """The text of a file in Unicode or else in `encoding`, and a warning if it may have been misread.

    `encoding` is GB18030 or Big5 by default. Raises `UnicodeError` if the file is not text.
    """
    found = chardet.detect(
        data,
        include_encodings=_UNICODE + ((encoding,) if encoding else _CHINESE),
        no_match_encoding=encoding or "utf-8",
        max_bytes=len(data) + 1,
    )
    if found["encoding"] is None:
        raise UnicodeError("it holds binary data")
    text = data.decode(found["encoding"], "replace")
    is_damaged = "\ufffd" in text and "\ufffd".encode() not in data
    if is_damaged and not text.strip("\ufffd"):
        raise UnicodeError("none of it can be read")
    is_doubtful = not (encoding or data.isascii()) and found["confidence"] < _MIN_CONFIDENCE
    return normalised(text), _MISREAD if is_damaged or is_doubtful else ""


def normalised(text: str) -> str:
    """With `\\n` line ends, and no byte-order mark, NUL or DOS end-of-file mark."""
    text = text.lstrip("\ufeff").replace("\0", "").rstrip("\x1a")
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _known_encoding(name: str) -> str:
    try:
        decode(b"text", name)
        codecs.lookup(name or "utf-8")
    except (ValueError, LookupError):
        raise ValueError("is not a known encoding; use a name such as windows-1252, gbk or big5") from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]
