"""Calling all sites at once, through the cache, and merging their responses into one reply."""

from sitehub_gateway.hub.hub import Hub

__all__ = ["Hub"]
