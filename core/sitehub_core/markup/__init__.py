"""Markup with no I/O: reading Markdown, and turning HTML into it."""
