"""The write gate: a tool that is not marked read-only runs only for a caller who may write."""

from fastmcp.tools import Tool

from sitehub_core.serving.caller import Caller

NEEDS_WRITE_KEY = (
    "this tool is not marked read-only, so over HTTP it needs a key that may write; "
    "set write = true on the key, or make one with `hex-site-hub key new NAME --write`"
)


def is_read_only(tool: Tool) -> bool:
    """Return whether a tool is marked read-only. A tool with no annotations is assumed to write."""
    return tool.annotations is not None and tool.annotations.read_only_hint is True


def may_call(caller: Caller, tool: Tool) -> bool:
    """Return whether a caller may run a tool: either the caller may write, or the tool is read-only."""
    return caller.may_write or is_read_only(tool)
