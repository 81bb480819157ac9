"""The work of the `add` command: turning a typed address, path or DSN into a site's table in `hub.toml`.

Start at `steps.py`, which calls the other modules in order.
"""
