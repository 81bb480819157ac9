"""Open a site's links as an anonymous visitor, and check that the pages show the text which the hub serves.

Text that the hub serves but a page does not show may be private. The entry points are `check_before_adding`, for
`add`, and `visit_site`, for `doctor --visit`. Both choose items with `sample.py` and check each with `inspection.py`.
"""
