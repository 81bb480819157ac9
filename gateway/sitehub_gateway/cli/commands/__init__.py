"""The subcommands, each in the file of its name, except that `site` is in `serve.py` and `get` is in `search.py`.

A command's docstring is its `--help` text. Slow imports are inside the functions, to keep start-up quick.
"""
