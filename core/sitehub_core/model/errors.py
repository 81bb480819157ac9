"""The errors that people and models read. Each message names the cause and the next step."""

from sitehub_core.model.items import Item, Skipped


class HubError(Exception):
    """Its text is safe to show: no secret, SQL or traceback."""


class ConfigError(HubError):
    """A setting is wrong, so the program cannot start."""


class RequestError(HubError):
    """The caller asked for something wrong. It never counts against a site."""


class NotFoundError(RequestError):
    """No public item has that id."""


class SourceError(HubError):
    """A source cannot be read right now. The site answers from its index meanwhile."""


class RefusedError(SourceError):
    """A source is up, and no longer lets us read. That is its owner's will, so no copy is served."""


class ChangedError(SourceError):
    """An item changed while it was being converted, so the result is of no one version."""

    def __init__(self, item: Item | Skipped | None) -> None:
        super().__init__("the item changed while it was being read; try again")
        self.item = item


class DamagedIndexError(Exception):
    """An index cannot be read, and must be built again."""


class StoreError(Exception):
    """An index cannot be written."""
