"""UTF-8 that an application wrote through a latin1 connection, so that 缓存 reads as ç¼“å­˜."""

import codecs

# MySQL's latin1 is cp1252, except that the five bytes which cp1252 leaves out stand for themselves.
_CHARACTERS = "".join(bytes([byte]).decode("cp1252", errors="ignore") or chr(byte) for byte in range(256))
# PostgreSQL's, and most programs', is ISO 8859-1, which differs from that in these.
_TO_ISO = {ord(character): byte for byte, character in enumerate(_CHARACTERS) if ord(character) != byte}


def garbled(text: str) -> str:
    return text.encode().decode("latin-1").translate(_CHARACTERS)


def repaired(text: str) -> str:
    """The text that was meant. Text that was not garbled comes back unchanged."""
    try:
        data = text.translate(_TO_ISO).encode("latin-1")
        # Not final, because a column's length may have cut the last character in two.
        meant = codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeError:
        return text
    return text if meant.isascii() else meant
