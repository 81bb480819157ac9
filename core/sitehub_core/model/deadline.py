"""When a call must be answered, and how its time is shared among the steps. Every share is set here."""

import time
from dataclasses import dataclass, replace

import anyio

LONGEST_WAIT_S = 600
_CALL_S = 0.02
"""About how long one call keeps a gateway busy."""


@dataclass(frozen=True, slots=True)
class Deadline:
    """The moment by which a call must be answered. It is passed down, and each step takes its share."""

    at: float
    """On the clock of `time.monotonic`."""
    allowed_s: float
    """The time that the whole call was given, for messages."""

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds, seconds)

    @property
    def remaining_s(self) -> float:
        return max(self.at - time.monotonic(), 0)

    def scope(self) -> anyio.CancelScope:
        """Leaves its block when the time is up."""
        return anyio.move_on_after(self.remaining_s)

    # The gateway's shares.

    @staticmethod
    def start_of_call(timeout_s: float, arrived_at: float) -> float:
        """The tail of a large burst on stdin is better answered late than given no time at all."""
        return max(arrived_at, time.monotonic() - timeout_s / 3)

    @classmethod
    def for_site(cls, timeout_s: float, caller_s: float | None, started_at: float, calls: int) -> "Deadline":
        """For one site's part of a call. `caller_s` is how long another hub waits for this one."""
        seconds = min(timeout_s, 0.9 * caller_s) if caller_s else timeout_s
        # Once the site is given up on, the reply still queues behind those of the other `calls`.
        return cls(started_at + seconds - min(calls * _CALL_S, seconds / 10), seconds)

    def for_admission(self) -> "Deadline":
        """Waiting for a turn at a busy gateway. The rest is the least that a healthy site needs."""
        return replace(self, at=self.at - self.allowed_s / 5)

    @classmethod
    def for_command(cls, timeout_s: float, *, diagnose: bool = False) -> "Deadline":
        """For a site's status on the command line, where a person waits longer than a model would."""
        return cls.after(max(timeout_s, 20 if diagnose else 5))

    def is_fair_trial(self, timeout_s: float) -> bool:
        """Whether enough time is left for silence to show that a site hangs."""
        return self.remaining_s >= timeout_s / 2

    def allows_another_round(self) -> bool:
        """Whether a search may go on to correct a slip. One that waited for a silent site must leave now."""
        return self.remaining_s >= self.allowed_s / 5

    # A site's shares.

    @classmethod
    def for_call(cls, timeout_s: float, caller_s: float | None) -> "Deadline":
        """A gateway says how long it waits. Any other caller gets the site's own `timeout_s`."""
        return cls.after(timeout_s if caller_s is None else min(caller_s, LONGEST_WAIT_S))

    def with_grace(self) -> "Deadline":
        """A gateway keeps its own deadline, and must see the silence to learn that a site hangs."""
        return replace(self, at=self.at + 1)

    def for_source(self) -> "Deadline":
        """Waiting for the source, while there is an index to answer from in the time that is left."""
        return self._share(0.6)

    def for_first_build(self) -> "Deadline":
        """Waiting for a first index, while the database itself could be searched instead."""
        return self._share(0.25)

    def for_live_search(self) -> "Deadline":
        """Searching the database during a first build. The rest is for saying how far the build is."""
        return self._share(0.9)

    def for_picture(self) -> "Deadline":
        """Fetching and shrinking an image. The text must still arrive in time without it."""
        return self._share(0.8)

    def for_glance(self) -> "Deadline":
        """Waiting for a source that has kept the last few callers waiting in vain."""
        return self._share(1, longest_s=0.05)

    def for_health_check(self) -> "Deadline":
        """Waiting for a refresh before a site reports its state."""
        return self._share(0.5, longest_s=0.3)

    def for_diagnosis(self) -> "Deadline":
        """The slow checks that follow a health check."""
        return Deadline.after(0.45 * self.allowed_s)

    def _share(self, share: float, longest_s: float = LONGEST_WAIT_S) -> "Deadline":
        return replace(self, at=time.monotonic() + min(share * self.remaining_s, longest_s))
