"""The work of `add`: from what was typed to a table in `hub.toml`."""
