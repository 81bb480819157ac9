"""A site's search index, and the code that keeps it in sync with the site's source. Start at `freshness.py`."""
