"""Finding a gallery's images in a schema of the owner's own."""

import re
from collections.abc import Iterator, Sequence

from sitehub_core.discovery.sql.proposal import BODY, TITLE, Candidate, QueryWriter, candidates
from sitehub_core.discovery.sql.public_rows import Content
from sitehub_core.model.recognition import Fit
from sitehub_core.sources.sql.catalogue import FoundTable

_NOUNS = ("image", "img", "photo", "picture", "pic", "wallpaper", "gallery")
_TITLE = f"{TITLE} alias_name caption alt alt_text origin_name original_name name file_name file"
_IMAGE = "image_url img_url photo_url pic_url object_key oss_key"
_FILE = f"url {_IMAGE} file_url src file_path image_path storage_key path image photo file file_name"
_FILE_NAME = "file_name name file"
_THUMBNAIL = "thumbnail_url thumb_url thumbnail thumb thumbnail_path thumb_path thumbnail_key thumb_key"
_DESCRIPTION = "description intro summary caption comment"
_STORES = ("strategy", "storage")
_HAS_EXTENSION = re.compile(r"\.\w{2,5}$")


def find_images(tables: Sequence[FoundTable]) -> Iterator[Candidate]:
    for each in candidates(tables, _NOUNS):
        table = each.table
        # Posts and products have pictures too.
        is_of_images = each.fit == Fit.LIKELY or (table.column(_THUMBNAIL) and not table.column(BODY))
        has_title = table.column(_TITLE.removesuffix(" file"))
        if is_of_images and has_title and table.column(_FILE):
            yield each


async def propose_images(writer: QueryWriter, images: FoundTable) -> str:
    await writer.examine(Content(images, needs_container=True), asks_for_zone=True)
    columns = {
        "id": writer.reader.name(images, images.key),
        "title": await _title(writer, images),
        "description": writer.column(images, _DESCRIPTION),
        "url": await _file(writer, images),
        "thumbnail_url": writer.column(images, _THUMBNAIL),
        "category": await writer.category(images),
        **await writer.dates(images),
        "tags": await writer.tag_list(images),
    }
    return writer.select(images, columns)


async def _title(writer: QueryWriter, images: FoundTable) -> str:
    """The first name that is filled in. Many pictures have only their file's."""
    names = dict.fromkeys(filter(None, map(images.column, _TITLE.split())))
    columns = [await writer.reader.column(images, name) for name in names]
    texts = [column.sql for column in columns if column.type in ("text", "any")]
    if len(texts) < 2:
        return columns[0].sql
    filled_in = [f"NULLIF({text}, '')" for text in texts]
    return f"COALESCE({', '.join(filled_in)})"


async def _file(writer: QueryWriter, images: FoundTable) -> str:
    """The picture's location, which may be in pieces: a store's address, a folder and a file's name."""
    column = images.column(_FILE) or ""
    location = writer.reader.name(images, column)
    name = images.column(_FILE_NAME)
    if not name or column != images.column("path file_path image_path"):
        return location
    if await _names_files(writer, images, column) or not await _names_files(writer, images, name):
        return location
    folder = f"CASE WHEN COALESCE({location}, '') = '' THEN '' ELSE CONCAT({location}, '/') END"
    pieces = [await _store_address(writer, images), folder, writer.reader.name(images, name)]
    return f"CONCAT({', '.join(filter(None, pieces))})"


async def _names_files(writer: QueryWriter, images: FoundTable, column: str) -> bool:
    values = (await writer.reader.flag(images, column)).values
    return any(_HAS_EXTENSION.search(str(value)) for value in values)


async def _store_address(writer: QueryWriter, images: FoundTable) -> str | None:
    """The address of each picture's store, with a slash. Lsky Pro keeps it in the store's settings, as JSON."""
    for reference in writer.references.of(images).values():
        store = reference.target
        if store.noun not in _STORES:
            continue
        address = writer.column(store, "url base_url")
        if not address and (settings := writer.column(store, "configs")):
            address = writer.reader.dialect.json_member.format(settings, "url")
        if address:
            its_store = f"FROM {writer.reader.name(store)} WHERE {await writer.reader.join(reference)}"
            with_slash = f"CASE WHEN {address} LIKE '%/' THEN {address} ELSE CONCAT({address}, '/') END"
            return f"COALESCE((SELECT {with_slash} {its_store}), '')"
    return None
