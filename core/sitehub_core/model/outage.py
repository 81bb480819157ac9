"""Log an outage once when it starts and once when it ends, and not at every failed attempt."""

import logging

logger = logging.getLogger(__name__)


class Outage:
    """Logs one message when something, such as a site's source, goes down, and one when it recovers."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self.ongoing = False

    def begin(self, problem: str) -> None:
        """Log that an outage has begun, unless one is already in progress."""
        if not self.ongoing:
            self.ongoing = True
            logger.warning("%s is down: %s", self._subject, problem)

    def end(self) -> None:
        """Log that the outage has ended, if one was in progress."""
        if self.ongoing:
            self.ongoing = False
            logger.info("%s is back", self._subject)
