"""When a call must be answered, and how its time is shared among the steps. Every share is set here."""

import time
from dataclasses import dataclass, replace

import anyio

MAX_WAIT_S = 600
_GATEWAY_TIME_PER_CALL_S = 0.02
"""About how long one call keeps a gateway busy."""


@dataclass(frozen=True, slots=True)
class Deadline:
    """The moment by which a call must be answered. It is passed down, and each step takes its share."""

    at: float
    """The moment, on the clock of `time.monotonic`."""
    allowed_s: float
    """The time that the whole call was given, which error messages quote."""

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds, seconds)

    @property
    def remaining_s(self) -> float:
        return max(self.at - time.monotonic(), 0)

    def scope(self) -> anyio.CancelScope:
        """Return a scope whose block is left, with no error, when the time is up."""
        return anyio.move_on_after(self.remaining_s)

    # The gateway's shares.

    @staticmethod
    def start_of_call(timeout_s: float, arrived_at: float) -> float:
        """Return when a call's time starts to run: on its arrival, but at most a third of `timeout_s` ago.

        The last calls of a large burst on stdin are better answered late than given no time at all.
        """
        return max(arrived_at, time.monotonic() - timeout_s / 3)

    @classmethod
    def for_site(cls, timeout_s: float, caller_s: float | None, started_at: float, calls: int) -> "Deadline":
        """Return the deadline for one site's part of a call.

        `caller_s` is how long another hub waits for this hub, and `calls` is how many calls the gateway has in hand.
        """
        seconds = timeout_s
        if caller_s:
            seconds = min(timeout_s, 0.9 * caller_s)
        # After a site is given up on, the reply still queues behind the replies of the other calls.
        reserve_s = min(calls * _GATEWAY_TIME_PER_CALL_S, seconds / 10)
        return cls(started_at + seconds - reserve_s, seconds)

    @classmethod
    def for_command(cls, timeout_s: float, *, diagnose: bool = False) -> "Deadline":
        """Return the deadline for a site's status on the command line, where a person waits longer than a model."""
        min_wait_s = 20 if diagnose else 5
        return cls.after(max(timeout_s, min_wait_s))

    def is_fair_trial(self, timeout_s: float) -> bool:
        """Return whether enough time is left that a site which gives no answer can be said to hang."""
        return self.remaining_s >= timeout_s / 2

    def allows_another_round(self) -> bool:
        """Return whether enough time is left to correct a typo and search again."""
        return self.remaining_s >= self.allowed_s / 5

    # A site's shares.

    @classmethod
    def for_call(cls, timeout_s: float, caller_s: float | None) -> "Deadline":
        """Return a site's deadline for a call: as long as a gateway says that it waits, or else `timeout_s`."""
        if caller_s is None:
            return cls.after(timeout_s)
        return cls.after(min(caller_s, MAX_WAIT_S))

    def with_grace(self) -> "Deadline":
        """Return a deadline one second later, so that the gateway times out first and learns that the site hangs."""
        return replace(self, at=self.at + 1)

    def for_source(self) -> "Deadline":
        """Return how long to wait for the source, when the index can answer in the time that is left."""
        return self._share(0.6)

    def for_first_build(self) -> "Deadline":
        """Return how long to wait for a first build, when the database itself can be searched instead."""
        return self._share(0.25)

    def for_live_search(self) -> "Deadline":
        """Return how long to search a database during a first build. The rest is for reporting the progress."""
        return self._share(0.9)

    def for_picture(self) -> "Deadline":
        """Return how long to fetch and shrink an image, so that the text still arrives in time without it."""
        return self._share(0.8)

    def for_short_wait(self) -> "Deadline":
        """Return how long to wait for a source that the last few calls waited for in vain: at most 50 ms."""
        return self._share(1, max_s=0.05)

    def for_health_check(self) -> "Deadline":
        """Return how long to wait for a refresh before a site reports its status."""
        return self._share(0.5, max_s=0.3)

    def for_diagnosis(self) -> "Deadline":
        """Return the deadline for the slow checks that follow a health check."""
        return Deadline.after(0.45 * self.allowed_s)

    def _share(self, fraction: float, max_s: float = MAX_WAIT_S) -> "Deadline":
        return replace(self, at=time.monotonic() + min(fraction * self.remaining_s, max_s))
