"""The code that only the `add` and `doctor` commands use.

It recognises what kind of site a source is, proposes the site's settings, and compares the text that the hub would
serve with the site's published pages.
"""
