"""The work of `remove`. `steps.py` runs it, `indexes.py` deletes the index, and `leftovers.py` words the warnings."""
