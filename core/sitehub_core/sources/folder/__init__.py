"""The code shared by every kind of site that is a folder of Markdown files. Start at `source.py`."""
