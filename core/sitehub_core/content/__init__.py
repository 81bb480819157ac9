"""A body as a visitor sees it, with no I/O. `visible.py` decides what is shown; the rest read and convert."""
