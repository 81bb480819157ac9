"""A site as its visitors see it, read from its built folder or from its address."""

from sitehub_web.settings import WebSettings
from sitehub_web.source import WebSource

__all__ = ["WebSettings", "WebSource"]
