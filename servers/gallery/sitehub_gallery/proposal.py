"""Finding a gallery's images in a schema of the owner's own."""

from collections.abc import Iterator, Sequence

from sitehub_core.discovery.sql.proposal import BODY, TITLE, Candidate, QueryWriter, candidates
from sitehub_core.model.recognition import Fit
from sitehub_core.sources.sql.catalogue import FoundTable

_NOUNS = ("image", "img", "photo", "picture", "pic", "wallpaper", "gallery", "图片")
_TITLE = f"{TITLE} alias_name caption alt alt_text origin_name original_name name file_name"
_IMAGE = "image_url img_url photo_url pic_url object_key oss_key"
_FILE = f"url {_IMAGE} file_url src file_path image_path storage_key path image photo file file_name"
_THUMBNAIL = "thumbnail_url thumb_url thumbnail thumb thumbnail_path thumb_path thumbnail_key thumb_key"


def find_images(tables: Sequence[FoundTable]) -> Iterator[Candidate]:
    for each in candidates(tables, _NOUNS):
        table = each.table
        # Posts and products have pictures too.
        is_of_images = each.fit == Fit.LIKELY or (table.column(_THUMBNAIL) and not table.column(BODY))
        if is_of_images and table.column(_TITLE) and table.column(_FILE):
            yield each


async def propose_images(writer: QueryWriter, images: FoundTable) -> str:
    columns = {
        "id": writer.name(images.key, "t"),
        "title": writer.column(images, _TITLE),
        "description": writer.column(images, "description intro summary caption 描述"),
        "url": writer.column(images, _FILE),
        "thumbnail_url": writer.column(images, _THUMBNAIL),
        "category": writer.category(images),
        **await writer.dates(images),
        "tags": await writer.tag_list(images),
    }
    return await writer.select(images, columns)
