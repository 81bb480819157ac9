"""Turn a body (the stored text of a post or page) into the Markdown that a visitor may read. Nothing here does I/O.

Start at `visible.py`, which decides what is shown. The other modules find hidden text, convert other formats to
Markdown, or parse Markdown.
"""
