"""Turn the bytes of a file or a web page into text. This is the only module that detects an encoding."""

import codecs
import re
from collections.abc import Iterable
from typing import Annotated, NamedTuple

import chardet
import webencodings
from pydantic import AfterValidator

UNENCODABLE = re.compile("[\0\ud800-\udfff]")
"""Matches NUL and lone surrogates, which no database, index or file name can hold."""

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
# The encodings that are tried when none is set. Windows-1252 is left out: damaged UTF-8 would be taken for it.
_CHINESE = ("gb18030", "big5")
# Western text can be valid GBK by chance, but chardet then has next to no confidence in it.
_MIN_CONFIDENCE = 0.005
_REPLACEMENT_CHARACTER = "\ufffd"
_BYTE_ORDER_MARK = "\ufeff"
_DOS_END_OF_FILE = "\x1a"
_MISREAD_WARNING = (
    'some characters may be misread; save it as UTF-8, or set `encoding`, such as "windows-1252"'
)

# Comments are matched too, so that a `<meta>` inside one is passed over.
_COMMENT_OR_META_CHARSET = re.compile(
    rb"""<!--.*?(?:-->|\Z)|<(?:meta|\?xml)\s[^<>]*?(?:charset|encoding)\s*+=[\s"']*+(?P<label>[\w.:-]+)""",
    re.I | re.S,
)
_LONG_ASCII_RUN = re.compile(rb"[^\x1b\x80-\xff]{20,}")  # ESC is left out, as it marks text in ISO-2022-JP.
_CONTEXT_BYTES = 8
_WIDEST_CODE_UNIT_BYTES = 4


class Detection(NamedTuple):
    """The codec that chardet chose for some bytes, and its confidence from 0 to 1."""

    codec: str
    confidence: float


def decode(data: bytes, encoding: str = "", *, declared: str | None = None) -> str:
    """Return the text of a file or a page, as `decode_with_warning` does but without the warning."""
    text, _warning = decode_with_warning(data, encoding, declared=declared)
    return text


def decode_page(data: bytes, encoding: str = "", *, declared: str | None = None) -> str:
    """Return the text of an HTML page, or raise `UnicodeError` if the bytes are not text.

    The charset in the page's `<meta>` and `declared`, the one in its HTTP header, are two more candidates beside those
    of `decode_with_warning`. Either may be wrong. `encoding`, the user's setting, overrules both.
    """
    detection = _detect(_shorten_markup(data), encoding, [declared, _meta_charset(data)])
    return normalise_text(data.decode(detection.codec, "replace"))


def decode_with_warning(data: bytes, encoding: str = "", *, declared: str | None = None) -> tuple[str, str]:
    """Decode a file or a web page. Return the text, and a warning that is empty unless the text may be misread.

    UTF-8, UTF-16 and UTF-32 are always detected. The other candidate is `encoding`, the user's setting, or GB18030 and
    Big5 if that is empty. `declared` is the charset from an HTTP header. Servers often get it wrong, so it is only one
    more candidate, and `encoding` overrules it. Raises `UnicodeError` if the bytes are not text.
    """
    return decode_detected(data, _detect(data, encoding, [declared]), encoding)


def detect(data: bytes, encoding: str = "") -> Detection:
    """Do the costly half of `decode_with_warning`, for a caller that keeps the result and decodes the file again."""
    return _detect(data, encoding)


def decode_detected(data: bytes, detection: Detection, encoding: str = "") -> tuple[str, str]:
    """Do the rest of `decode_with_warning`, given what `detect` returned for the same bytes and `encoding`."""
    text = data.decode(detection.codec, "replace")

    is_damaged = _REPLACEMENT_CHARACTER in text and _REPLACEMENT_CHARACTER.encode() not in data
    if is_damaged and not text.strip(_REPLACEMENT_CHARACTER):
        raise UnicodeError("none of it can be read")
    is_guessed = not encoding and not data.isascii()
    is_doubtful = is_guessed and detection.confidence < _MIN_CONFIDENCE
    warning = _MISREAD_WARNING if is_damaged or is_doubtful else ""
    return normalise_text(text), warning


def codec_for_appending(data: bytes, encoding: str = "") -> str:
    """Return the codec in which to add text to the end of a file, so that `decode` reads the whole file.

    The codec has the file's byte order, and writes no second byte-order mark.
    """
    codec = _detect(data, encoding).codec
    if codec in ("utf-16", "utf-32"):
        is_big_endian = data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
        return f"{codec}-be" if is_big_endian else f"{codec}-le"
    return codec.removesuffix("-sig")


def normalise_text(text: str) -> str:
    """Return text with `\\n` line ends, and without byte-order marks, NULs or a DOS end-of-file mark."""
    text = text.lstrip(_BYTE_ORDER_MARK).replace("\0", "").rstrip(_DOS_END_OF_FILE)
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _meta_charset(page: bytes) -> str | None:
    """Return the charset that a page declares in a `<meta>` or in its XML declaration, or None."""
    for match in _COMMENT_OR_META_CHARSET.finditer(page):
        if match["label"]:
            return match["label"].decode()
    return None


def _shorten_markup(page: bytes) -> bytes:
    """Return a page with each long run of ASCII cut down to its two ends, as a sample for chardet.

    chardet scores only the first 16 KB, which may all be styles and scripts. It also believes a wrong `<meta>`.
    """

    def keep_ends(match: re.Match[bytes]) -> bytes:
        run = match[0]
        spare_bytes = len(run) % _WIDEST_CODE_UNIT_BYTES  # These keep UTF-16 and UTF-32 aligned.
        return run[: _CONTEXT_BYTES + spare_bytes] + run[-_CONTEXT_BYTES:]

    return _LONG_ASCII_RUN.sub(keep_ends, page)


def _declared_codecs(labels: Iterable[str | None]) -> list[str]:
    """Return the codecs that a browser uses for charset labels, such as cp1252 for `iso-8859-1`. Skip unknown ones."""
    names = []
    for label in filter(None, labels):
        web_encoding = webencodings.lookup(label)
        name = web_encoding.codec_info.name if web_encoding else label
        if _is_known_encoding(name):
            names.append(name)
    return names


def _detect(data: bytes, encoding: str, declared: Iterable[str | None] = ()) -> Detection:
    legacy_encodings = [encoding] if encoding else list(_CHINESE)
    declared_codecs = _declared_codecs(declared)
    if declared_codecs and not encoding and not _is_mostly_utf8(data):
        legacy_encodings.extend(declared_codecs)
    result = chardet.detect(
        data,
        include_encodings=[*_UNICODE, *legacy_encodings],
        no_match_encoding=encoding or "utf-8",
        max_bytes=len(data) + 1,
    )
    if result["encoding"] is None:
        raise UnicodeError("it holds binary data")
    return Detection(codecs.lookup(result["encoding"]).name, result["confidence"])


def _is_mostly_utf8(data: bytes) -> bool:
    """Return whether bytes are UTF-8 with little damage, such as an excerpt that was cut inside a character.

    Many servers declare Latin-1 for every page, and any bytes are valid Latin-1, so chardet would choose it for these.
    """
    text = data.decode("utf-8", "replace")
    damaged = text.count(_REPLACEMENT_CHARACTER)
    non_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return non_ascii > 2 * damaged


def _is_known_encoding(name: str) -> bool:
    """Return whether both chardet and Python know an encoding by this name."""
    try:
        _detect(b"text", name)
        codecs.lookup(name)
    except (ValueError, LookupError):
        return False
    return True


def _check_encoding_setting(name: str) -> str:
    if name and not _is_known_encoding(name):
        raise ValueError("is not a known encoding; use a name such as windows-1252, gbk or big5")
    return name


Encoding = Annotated[str, AfterValidator(_check_encoding_setting)]
"""The type of an `encoding` setting: the name of a known encoding, or empty for the default."""
