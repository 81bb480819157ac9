"""Logs go to stderr as text or JSON, with one line for each tool call."""

import json
import logging
import select
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any, TextIO

from sitehub_core.model.errors import RequestError
from sitehub_core.text.terminal import printable

logger = logging.getLogger(__name__)

_OWN_LOGGERS = "sitehub"
_sites_asked: ContextVar[dict[str, dict[str, Any]]] = ContextVar("sites_asked")


@contextmanager
def logged_call(tool: str, site: str, level: int) -> Iterator[dict[str, Any]]:
    """Logs the call however it ends. It logs no argument, since what people search for is private."""
    started = time.monotonic()
    line: dict[str, Any] = {"tool": tool, "ms": 0, "outcome": "cancelled"}
    sites: dict[str, dict[str, Any]] = {}
    token = _sites_asked.set(sites)
    try:
        yield line
    except Exception as error:
        line["outcome"] = "refused" if isinstance(error, RequestError) else "error"
        raise
    finally:
        _sites_asked.reset(token)
        if logger.isEnabledFor(level):
            line["ms"] = round((time.monotonic() - started) * 1000)
            line |= {"site": site} if site else {"sites": sites}
            parts = ["{tool} {ms} ms {outcome}".format(**line)]
            parts += [
                "{} {ms} ms {outcome} cache={cache}".format(code, **sites[code]) for code in sorted(sites)
            ]
            logger.log(level, "%s%s", f"{site}: " if site else "", "; ".join(parts), extra={"fields": line})


def note_site(code: str, seconds: float, outcome: str, cache: str) -> None:
    """Add one site's part to the current call's line."""
    _sites_asked.get({})[code] = {"ms": round(seconds * 1000), "outcome": outcome, "cache": cache}


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created).astimezone().isoformat(timespec="milliseconds")
        message = record.getMessage()
        if record.exc_info and record.exc_info[1]:
            message += f" [{_where(record.exc_info[1])}]"
        line = f"{when} {record.levelname:<7} {message}"
        if self._as_json:
            fields = {"time": when, "level": record.levelname.lower(), "message": message}
            line = json.dumps(fields | getattr(record, "fields", {}), ensure_ascii=False)
        return line if line.isprintable() else printable(line)


class _Handler(logging.StreamHandler[TextIO]):
    """Drops lines while stderr is full: a client that never reads it would otherwise stop the server."""

    _dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        if not self._has_room():
            self._dropped += 1
            return
        if self._dropped:
            note = f"{self._dropped} log lines were dropped, because nothing read them"
            super().emit(logging.LogRecord(__name__, logging.WARNING, "", 0, note, None, None))
            self._dropped = 0
        super().emit(record)

    def _has_room(self) -> bool:
        try:
            return bool(select.select([], [self.stream], [], 0)[1])
        except (OSError, ValueError, TypeError):  # Windows, or a stream that is no file.
            return True


def _where(error: BaseException) -> str:
    """An exception's type and frames. Its text is left out, since a driver's may hold a password."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)[-6:]
    return " < ".join(
        [type(error).__name__, *(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))]
    )


def configure_logging(level: str, *, as_json: bool = False) -> None:
    handler = _Handler(sys.stderr)
    handler.setFormatter(_Formatter(as_json))
    # Libraries log addresses, arguments and whole replies, and we report their failures in our own words.
    handler.addFilter(
        lambda record: record.name.startswith(_OWN_LOGGERS) or record.levelno >= logging.CRITICAL
    )
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    for library in ("mcp", "fastmcp", "httpx", "httpx2", "httpcore", "httpcore2", "asyncio", "filelock"):
        logging.getLogger(library).handlers.clear()
        logging.getLogger(library).setLevel(logging.CRITICAL)
