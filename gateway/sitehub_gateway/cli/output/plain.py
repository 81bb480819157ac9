"""Printing unstyled text and JSON, with control characters spelled out so that a terminal does not obey them.

This module does not import rich, so a command can import it without slowing start-up.
"""

import json
import sys

from sitehub_core.text.terminal import escape_controls


def print_lines(*lines: str) -> None:
    """Print each line to stdout, with its control characters spelled out."""
    for line in lines:
        print(escape_controls(line))


def print_to_stderr(line: str) -> None:
    """Print one line to stderr, with its control characters spelled out."""
    print(escape_controls(line), file=sys.stderr)


def print_json(value: object) -> None:
    """Print a value as one line of JSON, for the `--json` option."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    # `json.dumps` leaves some control characters as they are, and a terminal would obey them.
    print(escape_controls(text))
