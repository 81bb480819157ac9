"""Opening a site's links as an anonymous visitor, and comparing the pages with what is served.

`visit.py` does that for `doctor --visit`, and `look.py` for `add`. Both judge an item with `inspection.py`.
"""
