"""The `hex-site-hub` command. Each subcommand imports what it needs when it runs, so that all start quickly.

`commands/` reads the arguments, and `output/` prints. The longer work is in `checks.py` for `doctor`, in
`adding/` for `add`, in `client_files/` for `client-config`, and in `session.py` for every command that needs a gateway.
"""

import codecs
import io
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import NoReturn

from cyclopts import App, CycloptsError, UnknownOptionError

from sitehub_core.model.errors import ConfigError, HubError, NotFoundError, RequestError
from sitehub_core.text.terminal import printable
from sitehub_gateway.cli.commands import add, client_config, doctor, index, init, key, search, serve


def build_app() -> App:
    app = App(
        name="hex-site-hub",
        help="Search and read your own sites from an AI assistant, over MCP.",
        version=lambda: version("hex-site-hub"),
    )
    commands: list[Callable[..., None]] = [
        add.add,
        init.init,
        doctor.doctor,
        client_config.client_config,
        serve.serve,
        serve.site,
        search.search,
        search.get,
        index.index,
    ]
    for order, command in enumerate(commands):
        app.command(command, sort_key=order)
    app.command(key.key_commands())
    return app


def main() -> None:
    _choose_encodings()
    try:
        build_app()(sys.argv[1:], print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        _fail(f"{' '.join(str(error).split())} {_usage_advice(error)}", 2)
    except HubError as error:
        misused = isinstance(error, ConfigError | RequestError) and not isinstance(error, NotFoundError)
        _fail(str(error), 2 if misused else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _choose_encodings() -> None:
    """Pipes and files get UTF-8. A terminal gets its own encoding, with `?` for what that lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_own = stream.isatty() and codecs.lookup(stream.encoding).name != "ascii"
            stream.reconfigure(encoding=stream.encoding if is_own else "utf-8", errors="replace")


def _usage_advice(error: CycloptsError) -> str:
    command = list(error.command_chain or ())
    see_help = f"See `{' '.join(['hex-site-hub', *command, '--help'])}`."
    if isinstance(error, UnknownOptionError) and command in (["search"], ["get"]):
        return f"To use it as text, put -- before it, after the options. {see_help}"
    return see_help


def _fail(message: str, status: int) -> NoReturn:
    print(f"hex-site-hub: {printable(message)}", file=sys.stderr)
    sys.exit(status)
