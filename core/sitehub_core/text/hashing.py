"""A short hash that can stand for a text on disk."""

import hashlib


def digest(text: str) -> str:
    """Return a short hash of a text, such as an item's id, its version or a file's path."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()
