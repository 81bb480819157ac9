"""The `init` command, which writes a new settings file from `hub.template.toml`."""

import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.text.terminal import escape_controls
from sitehub_gateway.cli.options import FlagOption, config_option_for
from sitehub_gateway.cli.output.plain import print_lines


def init(
    *,
    config: Annotated[Path | None, Parameter(show_default=False)] = None,
    user: FlagOption = False,
    demo: FlagOption = False,
) -> None:
    """Create the settings file, hub.toml, with commented examples. An existing file is never overwritten.

    Parameters
    ----------
    config
        The file to write. Default: the file that HUB_CONFIG names, else hub.toml here.
    user
        Write the file to your config folder, where every command finds it.
    demo
        Put six small made-up sites in the file, to try things out.
    """
    from sitehub_gateway.config.file import find_config_file

    if user and config:
        raise ConfigError("--config and --user cannot be used together; choose one")
    earlier_file = find_config_file(None)
    path = _choose_path(config, user=user)
    data_dir = _data_dir_for(path)

    template = (files(__package__) / "hub.template.toml").read_text("utf-8")
    text = template.replace("@DATA_DIR@", escape_controls(str(data_dir)))
    if demo:
        text += _demo_tables(data_dir)
    _create_private_file(path, text)

    config_option = config_option_for(path)
    next_heading = "Next:" if demo else "Next, take the # off the sites that you have, and then:"
    print_lines(f"Wrote {path}")
    if earlier_file and earlier_file != find_config_file(None):
        print_lines(f"In this folder, commands now read that file instead of {earlier_file}")
    print_lines(
        f"Indexes are kept in {data_dir}. They can be deleted at any time,",
        "and `index = false` keeps none for a SQL site.",
        "",
        next_heading,
        f"  hex-site-hub doctor{config_option}",
        f"  hex-site-hub client-config claude-desktop --write{config_option}",
    )


def _choose_path(config: Path | None, *, user: bool) -> Path:
    """Return the path of the settings file to create. If a folder is named, the file is `hub.toml` in that folder."""
    from sitehub_gateway.config.file import FILE_NAME, named_config_file, user_config_file

    if user:
        path = user_config_file()
    else:
        path = named_config_file(config) or Path(FILE_NAME).absolute()
    if os.path.isdir(path):
        return path / FILE_NAME
    return path


def _data_dir_for(settings_path: Path) -> Path:
    """Return the folder in which indexes will be kept for a settings file that does not set `data_dir`."""
    from sitehub_gateway.config.model import HubSettings

    default = HubSettings.model_fields["data_dir"].get_default(call_default_factory=True)
    data_dir = os.environ.get("HUB_DATA_DIR") or default
    return settings_path.parent / os.path.expanduser(data_dir)


def _demo_tables(data_dir: Path) -> str:
    """Create the demo sites' content in `data_dir`, and return their `[sites.CODE]` tables as TOML."""
    from sitehub_gateway.config.shortcuts import create_demo_sites

    text = ""
    for code, table in create_demo_sites(data_dir).items():
        text += f"\n[sites.{code}]\n"
        for key, value in table.items():
            text += f"{key} = {_toml_value(value)}\n"
    return text


def _toml_value(value: object) -> str:
    """Format a value as TOML on one line. A dictionary becomes an inline table."""
    if isinstance(value, dict):
        pairs = [f"{key} = {_toml_value(item)}" for key, item in value.items()]
        return "{ " + ", ".join(pairs) + " }"
    return json.dumps(value, ensure_ascii=False, default=str)


def _create_private_file(path: Path, text: str) -> None:
    """Create a file that only its owner can read, since it will hold passwords. Raise `HubError` if it exists."""

    def open_for_owner_only(name: str, flags: int) -> int:
        return os.open(name, flags, 0o600)

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "x", encoding="utf-8", errors="replace", opener=open_for_owner_only) as file:
            file.write(text)
    except OSError as error:
        # `mkdir` raises FileExistsError too, where a file is in the place of the folder.
        if isinstance(error, FileExistsError) and os.path.lexists(path):
            raise HubError(f"{path} exists, and is left as it is; edit it, or pass --config FILE") from None
        raise HubError(f"{path} cannot be written ({error.strerror}); pass another --config FILE") from None
