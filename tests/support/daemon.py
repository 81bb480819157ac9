"""A program that listens on loopback for as long as a test or a benchmark needs it."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psutil

from tests.support import reaper
from tests.support.processes import suspend, wait_for_end
from tests.support.programs import IS_ROOT

HOST = "127.0.0.1"
_STOP_S = 30
_given_ports: set[int] = set()


def free_port() -> int:
    """Never the same one twice: the system would offer a port again while its server is starting or stopped."""
    while True:
        with socket.socket() as probe:
            probe.bind((HOST, 0))
            if (port := probe.getsockname()[1]) not in _given_ports:
                _given_ports.add(port)
                return port


class Daemon(ABC):
    """Use it in `with`. Inside, `stop` and `start` keep the port and the data. Subclasses give `command`."""

    host = HOST
    refuses_root = False
    """Under root, run it as `nobody`, who then owns `folder`."""
    start_s = 120
    """How long a start may take."""
    env: Mapping[str, str] = {}
    """Added to its environment."""
    folder: Path
    """Its private scratch folder, from the start of `with` to the end."""

    def __init__(self, *options: str, port: int | None = None) -> None:
        self.options = options
        self.port = port or free_port()
        self._process: psutil.Popen | None = None

    @abstractmethod
    def command(self) -> Sequence[str | Path]:
        """The command line, which must keep it in the foreground. `options` are added to it."""

    def prepare(self) -> None:  # noqa: B027
        """Write its files into `folder`, once, before the first start."""

    def check_ready(self) -> None:
        """Raise unless it can serve."""
        socket.create_connection((self.host, self.port), timeout=1).close()

    def ask_to_stop(self, process: psutil.Popen) -> None:
        process.terminate()

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="hub-", dir=self._scratch_parent()))
        try:
            if account := self._account():
                os.chown(self.folder, account["user"], account["group"])
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def pid(self) -> int:
        assert self._process, "it is not running"
        return self._process.pid

    @property
    def log(self) -> str:
        return (self.folder / "output.log").read_text(encoding="utf-8", errors="replace")

    def start(self) -> None:
        """Start it, unless it is running, and wait until it can serve."""
        if self._process:
            return
        process = self._spawn([*self.command(), *self.options])
        deadline = time.monotonic() + self.start_s
        while True:
            try:
                self.check_ready()
                return
            except Exception as error:
                if process.poll() is not None or time.monotonic() > deadline:
                    self.kill()
                    raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log[-2000:]}") from error
            time.sleep(0.05)

    def stop(self) -> None:
        """Shut it down in good order."""
        if self._process and self._process.poll() is None:
            self.thaw()
            self.ask_to_stop(self._process)
            with suppress(psutil.TimeoutExpired):
                self._process.wait(_STOP_S)
        self.kill()

    def kill(self) -> None:
        """End it at once, as a crash would."""
        if self._process:
            killed = reaper.kill_family(self._process)
            self._process.wait()
            wait_for_end(killed)  # PostgreSQL will not start while an old child holds its shared memory.
            self._reaper.kill()
            self._reaper.communicate()
            self._process = None

    def freeze(self) -> None:
        """Make it hang: connections are accepted and never answered. Its children are paused too."""
        suspend(self._process)  # First, so that it cannot start a child that the list would miss.
        for member in reaper.family(self._process):
            suspend(member)

    def thaw(self) -> None:
        for member in reaper.family(self._process) if self._process else ():
            with suppress(psutil.NoSuchProcess):
                member.resume()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.freeze()
        try:
            yield
        finally:
            self.thaw()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    def run(self, *command: str | Path) -> None:
        """Run a set-up step to its end, as the server's user."""
        failed = self._spawn(command).wait()
        self.kill()
        if failed:
            raise RuntimeError(f"{command[0]} failed:\n{self.log[-2000:]}")

    def _spawn(self, command: Sequence[str | Path]) -> psutil.Popen:
        # Sessions of their own keep Ctrl-C from reaching either before we have cleaned up.
        with (self.folder / "output.log").open("ab") as log:
            self._process = psutil.Popen(
                command,
                cwd=self.folder,
                env={**os.environ, **self.env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._account(),
            )
        watch = [sys.executable, "-P", reaper.__file__, str(self._process.pid), self.folder]
        self._reaper = subprocess.Popen(watch, stdin=subprocess.PIPE, start_new_session=True)
        return self._process

    def _account(self) -> dict[str, Any]:
        if not (IS_ROOT and self.refuses_root):
            return {}
        import pwd

        nobody = pwd.getpwnam("nobody")
        return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    @staticmethod
    def _scratch_parent() -> str | None:
        # TMPDIR may be closed to other users, or too long for a socket's path.
        return "/tmp" if os.name == "posix" else None
