"""The errors that people and models read. Each message names the cause and the next step."""

from sitehub_core.model.items import Item, Skipped


class HubError(Exception):
    """An error whose text is safe to show: it holds no secret, SQL or traceback."""

    epoch: int | None = None
    """The epoch of the site that raised this error, if the site keeps an index. The gateway's cache needs it."""


class ConfigError(HubError):
    """A setting is wrong, so the program cannot start."""


class RequestError(HubError):
    """The caller asked for something wrong. Such an error never counts against a site."""


class NotFoundError(RequestError):
    """No public item has the id that was asked for."""


class SourceError(HubError):
    """A source cannot be read right now. The site answers from its index meanwhile."""


class RefusedError(SourceError):
    """A source is up, and no longer lets the hub read. Its owner may have meant that, so no copy is served."""


class ChangedError(SourceError):
    """An item changed while it was being converted, so the result may mix two of its versions."""

    def __init__(self, item: Item | Skipped | None) -> None:
        super().__init__("the item changed while it was being read; try again")
        self.item = item


class DamagedIndexError(Exception):
    """An index cannot be read, and must be built again."""


class StoreError(Exception):
    """An index cannot be written."""
