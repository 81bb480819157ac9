"""The command-line options that several subcommands share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from sitehub_gateway.config import Config

FlagOption = Annotated[bool, Parameter(negative="", show_default=False)]
"""An option that takes no value, such as `--json`. It has no `--no-json` form."""
TextOption = Annotated[str, Parameter(show_default=False)]
"""An option that takes text. Its default is empty, so `--help` does not show it."""

_LOG_LEVELS = ("info", "warning", "error")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ConfigOptions:
    """The options that say which settings to load."""

    config: Path | None = None
    """The settings file. Default: the file that HUB_CONFIG names, else hub.toml here or in your config folder."""
    demo: FlagOption = False
    """Use six small made-up sites instead of your own."""

    def load(
        self,
        site: str | None = None,
        *,
        min_log_level: str = "info",
        errors: dict[str, str] | None = None,
        own_tools: bool = False,
    ) -> "Config":
        """Load the settings and set up logging.

        Messages below `min_log_level` are not logged, unless the settings ask for the debug level.
        The other arguments are passed to `load_config`.
        """
        from sitehub_core.serving.logs import configure_logging
        from sitehub_gateway.config import load_config

        config = load_config(self.config, demo=self.demo, site=site, errors=errors, own_tools=own_tools)
        if config.hub.log_level != "debug":
            log_level = max(config.hub.log_level, min_log_level, key=_LOG_LEVELS.index)
            hub_with_level = config.hub.model_copy(update={"log_level": log_level})
            config = replace(config, hub=hub_with_level)
        configure_logging(config.hub.log_level, as_json=config.hub.log_format == "json")
        return config


DEFAULT_CONFIG_OPTIONS = ConfigOptions()


def config_option_for(path: Path) -> str:
    """Return the ` --config "PATH"` that a suggested command needs, or "" if commands find the file by themselves."""
    from sitehub_gateway.config.file import find_config_file

    if find_config_file(None) == path:
        return ""
    return f' --config "{path}"'
