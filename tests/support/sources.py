"""Reading a source as the hub does."""


async def versions_of(source):
    """Return every id that the source lists, with its version."""
    return (await source.listing()).versions
