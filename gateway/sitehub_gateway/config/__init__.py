"""The gateway's settings, loaded from `hub.toml` and environment variables, or generated for the demo."""

from sitehub_gateway.config.loading import load_config
from sitehub_gateway.config.model import Config, HubSettings, RemoteSettings, SiteConfig

__all__ = ["Config", "HubSettings", "RemoteSettings", "SiteConfig", "load_config"]
