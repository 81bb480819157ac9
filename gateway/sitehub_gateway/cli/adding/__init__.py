"""The work of the `add` command: turning the URL, path or DSN that the user gave into a site's table in `hub.toml`.

Start at `steps.py`, which calls the other modules in order.
"""
