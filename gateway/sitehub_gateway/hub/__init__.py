"""Fanning a call out to the sites, through the cache, and merging what they answer."""

from sitehub_gateway.hub.hub import Hub

__all__ = ["Hub"]
