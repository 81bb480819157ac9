"""The texts that stand in for the parts of a body that are not served."""

PLACEHOLDER = "[withheld: the page has more]"
"""Replaces text that a visitor may not be allowed to read. The placeholder is not searched."""

WITHHELD_MARK = "\ufdef"
"""Holds the place of `PLACEHOLDER` while a body is converted: a Unicode noncharacter, which no converter escapes."""

EMBEDDED_IMAGE = "embedded-image"
"""Replaces the address of an image whose bytes are in the text, as a `data:` URL."""
