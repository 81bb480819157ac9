"""Find a gallery's images in a database that belongs to no known application, and propose a `query` for them."""

import re
from collections.abc import Iterator, Sequence

from sitehub_core.discovery.sql.item_tables import BODY_COLUMNS, TITLE_COLUMNS, ItemTable, find_item_tables
from sitehub_core.discovery.sql.public_rows import ContentTables
from sitehub_core.discovery.sql.query_writer import QueryWriter
from sitehub_core.model.recognition import Fit
from sitehub_core.sources.sql.catalogue import TableInfo

_IMAGE_NOUNS = ("image", "img", "photo", "picture", "pic", "wallpaper", "gallery")
_STORAGE_NOUNS = ("strategy", "storage")

# The usual names of a column, best first, in the form that `TableInfo.column` takes.
_NAME_COLUMNS = f"{TITLE_COLUMNS} alias_name caption alt alt_text origin_name original_name name file_name"
_LOCATION_COLUMNS = (
    "url image_url img_url photo_url pic_url object_key oss_key file_url src file_path image_path storage_key "
    "path image photo file file_name"
)
_PATH_COLUMNS = "path file_path image_path"
_FILE_NAME_COLUMNS = "file_name name file"
_THUMBNAIL_COLUMNS = (
    "thumbnail_url thumb_url thumbnail thumb thumbnail_path thumb_path thumbnail_key thumb_key"
)
_DESCRIPTION_COLUMNS = "description intro summary caption comment"

_FILE_EXTENSION = re.compile(r"\.\w{2,5}$")


def find_images(tables: Sequence[TableInfo]) -> Iterator[ItemTable]:
    """Yield the tables that could hold a gallery's images: those with a key, a name and a file."""
    for candidate in find_item_tables(tables, _IMAGE_NOUNS):
        table = candidate.table
        # Posts and products have thumbnails too, but they also have a text.
        has_image_columns = table.column(_THUMBNAIL_COLUMNS) and not table.column(BODY_COLUMNS)
        holds_images = candidate.fit == Fit.LIKELY or has_image_columns
        if holds_images and table.column(_NAME_COLUMNS) and table.column(_LOCATION_COLUMNS):
            yield candidate


async def propose_images(writer: QueryWriter, images: TableInfo) -> str:
    """Write the SELECT that reads a gallery's public images from the table `images`."""
    await writer.analyse(ContentTables(images, needs_container=True), always_ask_zone=True)
    columns = {
        "id": writer.key_sql(images),
        "title": await _title_sql(writer, images),
        "description": writer.column_sql(images, _DESCRIPTION_COLUMNS),
        "url": await _location_sql(writer, images),
        "thumbnail_url": writer.column_sql(images, _THUMBNAIL_COLUMNS),
        "category": await writer.category_sql(images),
        **await writer.date_columns(images),
        "tags": await writer.tags_sql(images),
    }
    return writer.write_select(images, columns)


async def _title_sql(writer: QueryWriter, images: TableInfo) -> str:
    """Write the SQL for an image's title: the first of its name columns that is not empty.

    Many images have no title or caption, so the last resort is the name of the file.
    """
    columns = []
    for usual_name in [*_NAME_COLUMNS.split(), "file"]:
        name = images.column(usual_name)
        if not name:
            continue
        column = await writer.reader.read_column(images, name)
        if column not in columns:
            columns.append(column)

    text_columns = [column for column in columns if column.type in ("text", "any")]
    if len(text_columns) < 2:
        return columns[0].sql
    non_empty = [f"NULLIF({column.sql}, '')" for column in text_columns]
    return f"COALESCE({', '.join(non_empty)})"


async def _location_sql(writer: QueryWriter, images: TableInfo) -> str:
    """Write the SQL for the URL or path of an image's file.

    Some schemas store it in pieces, which are joined: the URL of a storage service, a folder and a file name.
    """
    location_column = images.column(_LOCATION_COLUMNS) or ""
    location = writer.reader.sql_name(images, location_column)
    name_column = images.column(_FILE_NAME_COLUMNS)
    if not name_column or location_column != images.column(_PATH_COLUMNS):
        return location
    if await _holds_file_names(writer, images, location_column):
        return location
    if not await _holds_file_names(writer, images, name_column):
        return location

    pieces = []
    storage_url = await _storage_url_sql(writer, images)
    if storage_url:
        pieces.append(storage_url)
    pieces.append(f"CASE WHEN COALESCE({location}, '') = '' THEN '' ELSE CONCAT({location}, '/') END")
    pieces.append(writer.reader.sql_name(images, name_column))
    return f"CONCAT({', '.join(pieces)})"


async def _holds_file_names(writer: QueryWriter, images: TableInfo, column: str) -> bool:
    """Return whether any sampled value of a column ends in a file extension, such as `.jpg`."""
    flag = await writer.reader.read_flag(images, column)
    return any(_FILE_EXTENSION.search(str(value)) for value in flag.values)


async def _storage_url_sql(writer: QueryWriter, images: TableInfo) -> str | None:
    """Write the SQL for the base URL, ending in a slash, of the storage service that holds an image's file."""
    for reference in writer.references.from_table(images).values():
        storages = reference.target
        if storages.noun not in _STORAGE_NOUNS:
            continue
        url = writer.column_sql(storages, "url base_url")
        json_settings = writer.column_sql(storages, "configs")
        if not url and json_settings:  # Lsky Pro keeps the URL among the storage's settings.
            url = writer.reader.dialect.json_member.format(json_settings, "url")
        if not url:
            continue
        url_with_slash = f"CASE WHEN {url} LIKE '%/' THEN {url} ELSE CONCAT({url}, '/') END"
        join = await writer.reader.join_condition(reference)
        return f"COALESCE((SELECT {url_with_slash} FROM {writer.reader.sql_name(storages)} WHERE {join}), '')"
    return None
