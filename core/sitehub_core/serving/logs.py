"""Logging to stderr, as text or JSON, with one line for each tool call."""

import json
import logging
import select
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TextIO, TypedDict

from sitehub_core.model.errors import RequestError
from sitehub_core.text.terminal import escape_controls

logger = logging.getLogger(__name__)

_OWN_LOGGER_PREFIX = "sitehub"
_LIBRARY_LOGGERS = ("mcp", "fastmcp", "httpx", "httpx2", "httpcore", "httpcore2", "asyncio", "filelock")
_MAX_TRACEBACK_FRAMES = 6


class _SiteCall(TypedDict):
    """The log's record of how one site answered during a gateway's tool call."""

    ms: int
    outcome: str
    cache: str


@dataclass(slots=True)
class CallLog:
    """The facts about one tool call that are collected for its log line."""

    tool: str
    site: str
    """The site's code on a site's own server. Empty on the gateway."""
    outcome: str = "cancelled"
    site_calls: dict[str, _SiteCall] = field(default_factory=dict)
    """The sites that the gateway asked, by code."""

    def write(self, level: int, elapsed_s: float) -> None:
        """Log the call as one line, such as `search_all 12 ms ok; blog 9 ms ok cache=miss`."""
        ms = round(elapsed_s * 1000)
        fields: dict[str, Any] = {"tool": self.tool, "ms": ms, "outcome": self.outcome}
        message = f"{self.tool} {ms} ms {self.outcome}"
        if self.site:
            fields["site"] = self.site
            message = f"{self.site}: {message}"
        else:
            fields["sites"] = self.site_calls
        for code, call in sorted(self.site_calls.items()):
            message += f"; {code} {call['ms']} ms {call['outcome']} cache={call['cache']}"
        logger.log(level, "%s", message, extra={"fields": fields})


_current_call: ContextVar[CallLog] = ContextVar("current_call")


@contextmanager
def logged_call(tool: str, site: str, level: int) -> Iterator[CallLog]:
    """Time the tool call in the `with` block, and log one line when it returns, fails or is cancelled.

    The block sets the `outcome` of a call that returns. Arguments are never logged, since what people search for
    is private.
    """
    started_at = time.monotonic()
    call_log = CallLog(tool, site)
    token = _current_call.set(call_log)
    try:
        yield call_log
    except RequestError:
        call_log.outcome = "refused"
        raise
    except Exception:
        call_log.outcome = "error"
        raise
    finally:
        _current_call.reset(token)
        if logger.isEnabledFor(level):
            call_log.write(level, time.monotonic() - started_at)


def record_site_call(code: str, seconds: float, outcome: str, cache: str) -> None:
    """Add one site's duration, outcome and use of the cache to the log line of the current tool call, if any."""
    call_log = _current_call.get(None)
    if call_log is not None:
        call_log.site_calls[code] = _SiteCall(ms=round(seconds * 1000), outcome=outcome, cache=cache)


def configure_logging(level: str, *, as_json: bool = False) -> None:
    """Send this project's log to stderr, and silence the libraries except for critical errors."""
    handler = _NonBlockingHandler(sys.stderr)
    handler.setFormatter(_LineFormatter(as_json))
    # Libraries log addresses, arguments and whole replies, and we report their failures in our own words.
    handler.addFilter(_is_ours_or_critical)
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    for name in _LIBRARY_LOGGERS:
        library_logger = logging.getLogger(name)
        library_logger.handlers.clear()
        library_logger.setLevel(logging.CRITICAL)


def _is_ours_or_critical(record: logging.LogRecord) -> bool:
    return record.name.startswith(_OWN_LOGGER_PREFIX) or record.levelno >= logging.CRITICAL


class _LineFormatter(logging.Formatter):
    """A log formatter that writes each record as one printable line of text or JSON."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        """Return a log record as one line with its time, level and message."""
        created_at = datetime.fromtimestamp(record.created).astimezone()
        timestamp = created_at.isoformat(timespec="milliseconds")
        message = record.getMessage()
        if record.exc_info:
            _, error, _ = record.exc_info
            if error:
                message += f" [{_short_traceback(error)}]"
        if self._as_json:
            fields = {"time": timestamp, "level": record.levelname.lower(), "message": message}
            fields |= getattr(record, "fields", {})
            line = json.dumps(fields, ensure_ascii=False)
        else:
            line = f"{timestamp} {record.levelname:<7} {message}"
        return line if line.isprintable() else escape_controls(line)


def _short_traceback(error: BaseException) -> str:
    """Return an exception's type and innermost frames, such as `KeyError < b.py:7 < a.py:3`.

    The exception's message is left out, since a database driver's message may hold a password.
    """
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = traceback.extract_tb(error.__traceback__)[-_MAX_TRACEBACK_FRAMES:]
    locations = [f"{frame.filename}:{frame.lineno}" for frame in reversed(frames)]
    return " < ".join([type(error).__name__, *locations])


class _NonBlockingHandler(logging.StreamHandler[TextIO]):
    """A log handler that drops lines while its stream is full.

    A client that never reads the server's stderr would otherwise block the server.
    """

    _dropped_count = 0

    def emit(self, record: logging.LogRecord) -> None:
        """Write a log record if the stream has room, after a warning about any lines that were dropped before it."""
        if not self._has_room():
            self._dropped_count += 1
            return
        if self._dropped_count:
            warning = f"{self._dropped_count} log lines were dropped, because nothing read them"
            super().emit(logging.LogRecord(__name__, logging.WARNING, "", 0, warning, None, None))
            self._dropped_count = 0
        super().emit(record)

    def _has_room(self) -> bool:
        try:
            _, writable, _ = select.select([], [self.stream], [], 0)
        except (OSError, ValueError, TypeError):  # Windows, or a stream that is not a file.
            return True
        return bool(writable)
