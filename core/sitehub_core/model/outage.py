"""Logging once that something went down, and once that it is back."""

import logging

logger = logging.getLogger(__name__)


class Outage:
    """Logs when its subject goes down and when it is back, and nothing in between."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self.ongoing = False

    def begin(self, problem: str) -> None:
        """Log that the subject is down, unless it was down already."""
        if not self.ongoing:
            self.ongoing = True
            logger.warning("%s is down: %s", self._subject, problem)

    def end(self) -> None:
        """Log that the subject is back, if it was down."""
        if self.ongoing:
            self.ongoing = False
            logger.info("%s is back", self._subject)
