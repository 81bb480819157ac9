"""Turn a stored body into the Markdown that a visitor of its site may read. Nothing here does I/O.

Start at `visible.py`, which decides what is shown. The other modules find hidden text, convert other formats to
Markdown, or parse Markdown.
"""
