"""Object keys become links, through a public base or signed for a private bucket."""

from sitehub_core.sources.storage.links import Storage, StorageSource
from sitehub_core.sources.storage.settings import StorageSettings

__all__ = ["Storage", "StorageSettings", "StorageSource"]
