"""`init`."""

import json
import os
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.text.terminal import printable
from sitehub_gateway.cli.options import Flag


def init(
    *,
    config: Annotated[Path | None, Parameter(show_default=False)] = None,
    user: Flag = False,
    demo: Flag = False,
) -> None:
    """Write a commented hub.toml. Nothing is overwritten.

    Parameters
    ----------
    config
        The file to write. Default: HUB_CONFIG, else hub.toml here.
    user
        Write it to your config folder, where every command finds it.
    demo
        Turn the six made-up sites on in it.
    """
    from sitehub_gateway.config.file import FILE_NAME, find_file, named_file, user_config_file
    from sitehub_gateway.config.model import HubSettings
    from sitehub_gateway.config.shortcuts import demo_sites

    if user and config:
        raise ConfigError("--config and --user cannot be used together; choose one")
    path = user_config_file() if user else named_file(config) or Path(FILE_NAME).absolute()
    if os.path.isdir(path):
        path /= FILE_NAME
    usual = HubSettings.model_fields["data_dir"].get_default(call_default_factory=True)
    data_dir = path.parent / os.path.expanduser(os.environ.get("HUB_DATA_DIR") or usual)
    template = (files(__package__) / "hub.template.toml").read_text("utf-8")
    text = template.replace("@DATA_DIR@", printable(str(data_dir)))
    for code, table in (demo_sites(data_dir) if demo else {}).items():
        text += f"\n[sites.{code}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())
    _create(path, text)

    where = "" if find_file(None) == path else f' --config "{path}"'
    for line in (
        f"Wrote {path}",
        f"Indexes are kept in {data_dir}. They can be deleted at any time,",
        "and `index = false` keeps none for a SQL site.",
        "",
        "Next:" if demo else "Next, take the # off the sites that you have, and then:",
        f"  hex-site-hub doctor{where}",
        f"  hex-site-hub client-config claude-desktop --write{where}",
    ):
        print(printable(line))


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str)


def _create(path: Path, text: str) -> None:
    def privately(name: str, flags: int) -> int:
        return os.open(name, flags, 0o600)  # It will hold passwords.

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "x", encoding="utf-8", errors="replace", opener=privately) as file:
            file.write(text)
    except OSError as error:
        if isinstance(error, FileExistsError) and os.path.lexists(path):
            raise HubError(f"{path} exists, and is left as it is; edit it, or pass --config FILE") from None
        raise HubError(f"{path} cannot be written ({error.strerror}); pass another --config FILE") from None
