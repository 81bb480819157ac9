"""Options that several subcommands take."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from sitehub_core.text.terminal import printable

if TYPE_CHECKING:
    from sitehub_gateway.config import Config

Flag = Annotated[bool, Parameter(negative="", show_default=False)]
Text = Annotated[str, Parameter(show_default=False)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ConfigOptions:
    """The options that say which settings to load."""

    config: Path | None = None
    """The settings file. Default: HUB_CONFIG, else hub.toml here or in your config folder."""
    demo: Flag = False
    """Use six small made-up sites instead."""

    def load(
        self,
        site: str | None = None,
        *,
        least_level: str = "info",
        errors: dict[str, str] | None = None,
        own_tools: bool = False,
    ) -> "Config":
        """Read the settings and set up logging. Unless that is set to debug, it starts at `least_level`."""
        from sitehub_core.serving.logs import configure_logging
        from sitehub_gateway.config import load_config

        config = load_config(self.config, demo=self.demo, site=site, errors=errors, own_tools=own_tools)
        if config.hub.log_level != "debug":
            level = max(config.hub.log_level, least_level, key=("info", "warning", "error").index)
            config = replace(config, hub=config.hub.model_copy(update={"log_level": level}))
        configure_logging(config.hub.log_level, as_json=config.hub.log_format == "json")
        return config


DEFAULTS = ConfigOptions()


def print_json(value: object) -> None:
    """For `--json`. JSON may leave some control characters as they are, and a terminal would obey them."""
    print(printable(json.dumps(value, ensure_ascii=False, separators=(",", ":"))))
