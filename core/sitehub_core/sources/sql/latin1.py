"""Repairs mojibake: UTF-8 that an application stored through a latin1 connection, so that 缓存 reads as ç¼“å­˜."""

import codecs


def _mysql_latin1_character(byte: int) -> str:
    """Decode a byte as MySQL's latin1 does: as cp1252, whose five unassigned bytes stand for themselves."""
    return bytes([byte]).decode("cp1252", errors="ignore") or chr(byte)


# Tables for `str.translate`. PostgreSQL's latin1, like that of most programs, is ISO 8859-1.
_ISO_TO_MYSQL = "".join(_mysql_latin1_character(byte) for byte in range(256))
_MYSQL_TO_ISO = {ord(character): byte for byte, character in enumerate(_ISO_TO_MYSQL)}


def garble(text: str) -> str:
    """Return text as it would read after being stored as UTF-8 through a MySQL latin1 connection."""
    return text.encode().decode("latin-1").translate(_ISO_TO_MYSQL)


def repair(text: str) -> str:
    """Restore UTF-8 text that was misread as latin1. Any other text is returned unchanged."""
    try:
        data = text.translate(_MYSQL_TO_ISO).encode("latin-1")
        # An incremental decoder forgives a last character that the column's length has cut in two.
        original = codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeError:
        return text
    return text if original.isascii() else original
