"""Turns the keys of files in object storage into links: public ones, or signed ones for a private bucket."""

from sitehub_core.sources.storage.links import Storage, StorageSource
from sitehub_core.sources.storage.settings import StorageSettings

__all__ = ["Storage", "StorageSettings", "StorageSource"]
