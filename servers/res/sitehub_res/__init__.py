"""The `res` kind of site: downloads listed in a JSON index. It serves their metadata and links, never the files."""

from sitehub_res.settings import ResSettings
from sitehub_res.source import ResSource

__all__ = ["ResSettings", "ResSource"]
