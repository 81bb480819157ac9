"""The deadline of a tool call, and the rules that divide the call's time among its steps. All such rules are here."""

import time
from dataclasses import dataclass, replace

import anyio

MAX_WAIT_S = 600
_GATEWAY_TIME_PER_CALL_S = 0.02
"""Roughly how much of the gateway's own processing time one tool call takes."""


@dataclass(frozen=True, slots=True)
class Deadline:
    """The moment by which a tool call must be answered.

    It is passed down the call stack, and each step derives its own deadline from it with one of the `for_…` methods.
    """

    at: float
    """The moment, on the clock of `time.monotonic`."""
    allowed_s: float
    """The call's whole timeout in seconds, which error messages quote."""

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds, seconds)

    @property
    def remaining_s(self) -> float:
        return max(self.at - time.monotonic(), 0)

    def scope(self) -> anyio.CancelScope:
        """Return a cancel scope that cancels its `with` block at the deadline, without raising an error."""
        return anyio.move_on_after(self.remaining_s)

    # The gateway's shares.

    @staticmethod
    def start_of_call(timeout_s: float, arrived_at: float) -> float:
        """Return the moment from which a tool call's timeout is counted.

        That is normally when the call arrived. A call that has been queued is charged at most a third of `timeout_s`
        for the wait. Otherwise the last calls of a large burst on stdin would have no time left at all.
        """
        return max(arrived_at, time.monotonic() - timeout_s / 3)

    @classmethod
    def for_site(cls, timeout_s: float, caller_s: float | None, started_at: float, calls: int) -> "Deadline":
        """Return the deadline by which the gateway needs one site's reply to a tool call.

        `timeout_s` is the site's setting. If the caller is itself another hub, `caller_s` is how long that hub will
        wait. `calls` is the number of tool calls that the gateway is handling at the moment.
        """
        seconds = timeout_s
        if caller_s:
            seconds = min(timeout_s, 0.9 * caller_s)
        # After a site is given up on, the reply still queues behind the replies of the other calls.
        reserve_s = min(calls * _GATEWAY_TIME_PER_CALL_S, seconds / 10)
        return cls(started_at + seconds - reserve_s, seconds)

    def for_admission(self) -> "Deadline":
        """Return how long a call may queue at a busy gateway. A fifth of the call's time is kept for the sites."""
        return replace(self, at=self.at - self.allowed_s / 5)

    @classmethod
    def for_command(cls, timeout_s: float, *, diagnose: bool = False) -> "Deadline":
        """Return the deadline for a CLI command that asks for a site's status.

        A person will wait longer than an AI assistant, so it is at least 5 seconds away, or 20 with `diagnose`.
        """
        min_wait_s = 20 if diagnose else 5
        return cls.after(max(timeout_s, min_wait_s))

    def is_fair_trial(self, timeout_s: float) -> bool:
        """Return whether at least half of a site's `timeout_s` is left for a call to that site.

        If less is left, a timeout may not be the site's fault, and is no evidence that the site has hung.
        """
        return self.remaining_s >= timeout_s / 2

    def for_closer_match(self) -> "Deadline":
        """Return how long to wait for the other sites, once one has an item at an address. Theirs may match better.

        That is a fifth of the time left, so that a site that hangs leaves time for the search or read that follows.
        """
        return self._share(0.2)

    def allows_another_round(self) -> bool:
        """Return whether enough time is left to correct a typo and search again."""
        return self.remaining_s >= self.allowed_s / 5

    # A site's shares.

    @classmethod
    def for_call(cls, timeout_s: float, caller_s: float | None) -> "Deadline":
        """Return the deadline by which a site must finish a tool call.

        If a gateway made the call and said how long it will wait, `caller_s` is that time. Otherwise the site's own
        `timeout_s` applies.
        """
        if caller_s is None:
            return cls.after(timeout_s)
        return cls.after(min(caller_s, MAX_WAIT_S))

    def with_grace(self) -> "Deadline":
        """Return a deadline one second later than this one, for a site that was called by a gateway.

        If the site hangs, the gateway then times out before the site does, and so can record that the site hung.
        """
        return replace(self, at=self.at + 1)

    def for_source(self) -> "Deadline":
        """Return the deadline for waiting on a site's source: 60% of the time left.

        The rest is kept for answering from the index if the source is too slow.
        """
        return self._share(0.6)

    def for_first_build(self) -> "Deadline":
        """Return the deadline for waiting until a site's index is first built: 25% of the time left.

        The rest is kept for searching the site's database directly if the index is not ready.
        """
        return self._share(0.25)

    def for_live_search(self) -> "Deadline":
        """Return the deadline for searching a database directly while its index is being built: 90% of the time left.

        The rest is kept for replying with the build's progress if the search is too slow.
        """
        return self._share(0.9)

    def for_picture(self) -> "Deadline":
        """Return the deadline for fetching and shrinking an image: 80% of the time left.

        The rest is kept for replying with the text alone if the image is too slow.
        """
        return self._share(0.8)

    def for_short_wait(self) -> "Deadline":
        """Return a deadline at most 50 ms away, for waiting on a source that has timed out in the last few calls."""
        return self._share(1, max_s=0.05)

    def for_health_check(self) -> "Deadline":
        """Return the deadline for waiting on an index refresh before a site reports its status: at most 0.3 s away."""
        return self._share(0.5, max_s=0.3)

    def for_diagnosis(self) -> "Deadline":
        """Return the deadline for the further checks, such as `doctor`'s, that a site runs after reading its status."""
        return Deadline.after(0.45 * self.allowed_s)

    def _share(self, fraction: float, max_s: float = MAX_WAIT_S) -> "Deadline":
        return replace(self, at=time.monotonic() + min(fraction * self.remaining_s, max_s))
