"""A site's search index, and keeping it equal to the source. Start at `freshness.py`."""
