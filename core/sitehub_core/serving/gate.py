"""The write gate: a tool that is not marked read-only runs only for a caller who may write."""

from mcp.types import ToolAnnotations

from sitehub_core.serving.caller import current_caller

NEEDS_WRITE_KEY = (
    "this tool is not marked read-only, so over HTTP it needs a key that may write; "
    "set write = true on the key, or make one with `hex-site-hub key new NAME --write`"
)


def is_read_only(annotations: ToolAnnotations | None) -> bool:
    """Return whether a tool's annotations mark it read-only. A tool with none is assumed to write."""
    return annotations is not None and annotations.read_only_hint is True


def may_call(annotations: ToolAnnotations | None) -> bool:
    """Return whether the current caller may run a tool: either the caller may write, or the tool is read-only."""
    return current_caller().may_write or is_read_only(annotations)
