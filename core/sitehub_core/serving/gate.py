"""The one gate for writing: a tool that is not marked read-only runs only for a caller who may write."""

from fastmcp.tools import Tool

from sitehub_core.serving.caller import Caller

NEEDS_WRITE_KEY = (
    "this tool is not marked read-only, so over HTTP it needs a key that may write; "
    "set write = true on the key, or make one with `hex-site-hub key new NAME --write`"
)


def writes(tool: Tool) -> bool:
    """Whether a tool may write. One that says nothing about itself is taken to."""
    is_read_only = tool.annotations is not None and tool.annotations.read_only_hint is True
    return not is_read_only


def may_call(caller: Caller, tool: Tool) -> bool:
    return caller.may_write or not writes(tool)
