"""Hashes of text, by which copies of a page are compared. They are stored, so they must not change."""

import hashlib


def digest_of(text: str) -> str:
    """Return a hash of a text as 20 hexadecimal digits."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=10).hexdigest()


def short_digest_of(text: str) -> str:
    """Return a hash of a text as 12 hexadecimal digits."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()
