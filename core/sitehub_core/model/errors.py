"""The errors that are shown to people and to AI assistants. Each message names the cause and what to do next."""

from sitehub_core.model.items import Item, Skipped


class HubError(Exception):
    """An error whose text is safe to show: it holds no secret, SQL or traceback."""

    epoch: int | None = None
    """The epoch of the site that raised this error, or None if the site keeps no index.

    The epoch is a timestamp that advances whenever the site's content changes. The gateway uses it to discard cached
    replies that are out of date.
    """


class ConfigError(HubError):
    """A setting is wrong, so the program cannot start."""


class RequestError(HubError):
    """The caller's request is invalid. The gateway never counts such an error as a failure of the site."""


class NotFoundError(RequestError):
    """No public item has the id that was asked for."""


class NoQuestionsError(RequestError):
    """A search asks for a `state` of questions, and the site has no questions."""


class NeedsIndexError(RequestError):
    """A site that is searched without an index cannot honour a request."""


class SourceError(HubError):
    """A site's source (its database, folder or feed) cannot be read now. Meanwhile the site answers from its index."""


class RefusedError(SourceError):
    """A site's source is reachable, but now denies the hub access.

    The site's owner may have revoked access on purpose, so nothing is served from the index or the cache either.
    """


class ChangedError(SourceError):
    """An item changed in the source while the hub was converting it, so the converted item may mix two versions."""

    def __init__(self, item: Item | Skipped | None) -> None:
        super().__init__("the item changed while it was being read; try again")
        self.item = item


class DamagedIndexError(Exception):
    """An index cannot be read, and must be built again."""


class StoreError(Exception):
    """An index cannot be written."""
