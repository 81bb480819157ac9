"""The `web` kind of site: any site as its visitors see it, read from its built folder or over HTTP."""

from sitehub_web.settings import WebSettings
from sitehub_web.source import WebSource

__all__ = ["WebSettings", "WebSource"]
