"""Logging once that something went down, and once that it is back."""

import logging

logger = logging.getLogger(__name__)


class Outage:
    """Logs when its subject goes down and when it is back, and nothing in between."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self.ongoing = False

    def begin(self, problem: str) -> None:
        if not self.ongoing:
            self.ongoing = True
            logger.warning("%s is down: %s", self._subject, problem)

    def end(self) -> None:
        if self.ongoing:
            self.ongoing = False
            logger.info("%s is back", self._subject)
