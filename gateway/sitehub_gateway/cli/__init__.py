"""The `hex-site-hub` command. Each subcommand imports what it needs only when it runs, so that all start quickly.

`commands/` reads the arguments, and `output/` prints the results. The longer work is in `checks.py` for `doctor`, in
`adding/` for `add`, in `listing.py` for `list`, in `removing/` for `remove`, in `client_files/` for `client-config`,
and in `session.py` for every command that needs a gateway. `usage.py` words a wrong command line.
"""

import codecs
import gc
import io
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import NoReturn

from cyclopts import App, CycloptsError

from sitehub_core.model.errors import ConfigError, HubError, NotFoundError, RequestError
from sitehub_gateway.cli.commands import client_config, doctor, index, init, key, search, serve, sites
from sitehub_gateway.cli.output.plain import print_to_stderr

_EXIT_FAILED = 1
_EXIT_WRONG_USAGE = 2
_EXIT_INTERRUPTED = 130
_GC_THRESHOLD_ALLOCATIONS = 300_000
"""More objects than the imports make. Looking through those for garbage would take a tenth of a start."""


def build_app() -> App:
    """Build the command-line parser, with every subcommand in the order in which `--help` lists them."""
    app = App(
        name="hex-site-hub",
        help="Search and read your own sites from an AI assistant, over MCP.",
        version=lambda: version("hex-site-hub"),
    )
    commands: list[Callable[..., None]] = [
        sites.add,
        sites.list_,
        sites.remove,
        init.init,
        doctor.doctor,
        client_config.client_config,
        serve.serve,
        serve.drafts,
        serve.site,
        search.search,
        search.get,
        index.index,
    ]
    for order, command in enumerate(commands):
        app.command(command, sort_key=order)
    app.command(key.build_key_app())
    return app


def main() -> None:
    """Run the subcommand that `sys.argv` names. An expected error becomes one line on stderr and an exit code."""
    gc.set_threshold(_GC_THRESHOLD_ALLOCATIONS)
    _set_output_encodings()
    try:
        app = build_app()
        app(sys.argv[1:], print_error=False, exit_on_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        from sitehub_gateway.cli.usage import describe_usage_error

        _exit_with_error(describe_usage_error(error), _EXIT_WRONG_USAGE)
    except HubError as error:
        _exit_with_error(str(error), _exit_code(error))
    except KeyboardInterrupt:
        sys.exit(_EXIT_INTERRUPTED)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python's last flush of stdout must not fail too.
        null_device = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null_device, sys.stdout.fileno())


def _set_output_encodings() -> None:
    """Make stdout and stderr write UTF-8. A terminal keeps its own encoding, unless that encoding is ASCII.

    A character that the encoding lacks is written as `?`.
    """
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        keeps_own_encoding = stream.isatty() and codecs.lookup(stream.encoding).name != "ascii"
        encoding = stream.encoding if keeps_own_encoding else "utf-8"
        stream.reconfigure(encoding=encoding, errors="replace")


def _exit_code(error: HubError) -> int:
    """Return the exit code for an error: 2 for a wrong option, argument or setting, and 1 for any other failure."""
    if isinstance(error, NotFoundError):
        return _EXIT_FAILED
    if isinstance(error, ConfigError | RequestError):
        return _EXIT_WRONG_USAGE
    return _EXIT_FAILED


def _exit_with_error(message: str, exit_code: int) -> NoReturn:
    print_to_stderr(f"hex-site-hub: {message}")
    sys.exit(exit_code)
