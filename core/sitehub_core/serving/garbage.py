"""Tuning Python's garbage collector for a process that has started and now serves."""

import gc

_THRESHOLD_ALLOCATIONS = 10_000


def tune_for_serving() -> None:
    """Exempt what has been imported from collection, and collect less often than Python would.

    The imports live as long as the process, and a search makes many objects but few cycles.
    """
    gc.freeze()
    gc.set_threshold(_THRESHOLD_ALLOCATIONS)
