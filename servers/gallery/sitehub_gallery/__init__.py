"""The `gallery` kind of site, which serves images' captions and links from MySQL, PostgreSQL or SQLite."""

from sitehub_gallery.source import GallerySettings, GallerySource

__all__ = ["GallerySettings", "GallerySource"]
