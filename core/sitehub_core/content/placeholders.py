"""The placeholders that replace hidden text and embedded images in a body."""

PLACEHOLDER = "[withheld: the page has more]"
"""Replaces text that a visitor may not be allowed to read. The placeholder is not searched."""

WITHHELD_MARK = "\ufdef"
"""A temporary stand-in for `PLACEHOLDER` during conversion. It is a Unicode noncharacter, so nothing escapes it."""

EMBEDDED_IMAGE = "embedded-image"
"""Replaces the `data:` URL of an image that is embedded in the text."""
