"""What is true of a gallery alone: its table, and how a row becomes an image's caption and links."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from sitehub_core.discovery.sql.recognition import recognise_database
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.sources.sql import Row, RowsByTable, Select, SqlSettings, SqlSource, TableSpec
from sitehub_core.sources.storage import Storage, StorageSettings, StorageSource
from sitehub_gallery.proposal import find_images, propose_images


class GallerySettings(SqlSettings):
    """The settings of a gallery."""

    package = "sitehub_gallery"
    # The index holds locations as they are stored, so a new secret or CDN needs no rebuild.
    serving_keys = SqlSettings.serving_keys | {"storage", "base_url"}

    query: Select = Field(
        "", description="A SELECT that yields the columns of `images`, for public ones only."
    )
    storage: StorageSettings | None = Field(
        None, description="Turns object keys in `url` and `thumbnail_url` into links, instead of `base_url`."
    )

    @property
    def queries(self) -> Mapping[str, str]:
        return {"images": self.query} if self.query else {}


class GallerySource(SqlSource[GallerySettings], StorageSource[GallerySettings]):
    """Reads images' captions and links from a gallery's database."""

    settings_class = GallerySettings
    default_name = "图片素材"
    content_type = "image"
    type_words = ("图片", "照片", "壁纸", "素材", "图", "配图", "风景")
    shapes = (
        TableSpec(
            "images",
            key="id",
            required=("id", "title", "url"),
            optional=("tags", "category", "thumbnail_url", "updated_at", "published_at", "description"),
            body="description",
            searched=("title", "description"),
            tag_lists=("tags",),
            tag_names=("category",),
            preset_columns=("page_url",),
        ),
        # An application keeps an image's tags and albums in tables, and a name may hold a comma.
        TableSpec(
            "terms",
            key="image_id",
            required=("image_id", "name", "is_tag"),
            tag_names=("name",),
            preset_only=True,
        ),
    )

    def __init__(self, settings: GallerySettings) -> None:
        super().__init__(settings)
        self.storage = Storage(settings.storage, settings.base_url)

    def to_item(self, item_id: str, row: Row, parts: RowsByTable) -> Item:
        terms = parts.get("terms", ())
        tags = sorted({term.name("name") for term in terms if term.flag("is_tag")} - {""})
        albums = sorted(term.name("name") for term in terms if not term.flag("is_tag"))
        category = row.name("category")
        extra = {
            "thumbnail_url": row.line("thumbnail_url"),
            "page_url": row.line("page_url"),
            "category": category,
        }
        return Item(
            id=item_id,
            title=row.name("title"),
            content=row.markdown("description", row.line("url")),
            url=row.line("url") or None,
            updated_at=row.date("updated_at"),
            published_at=row.date("published_at"),
            tags=(*row.labels("tags"), *tags),
            categories=tuple(name for name in dict.fromkeys([category, *albums]) if name),
            extra={name: value for name, value in extra.items() if value},
        )

    async def prepare(self) -> None:
        await self.storage.prepare()

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        return await recognise_database(
            origin, cls.settings_class.package, "a gallery", find_images, propose_images
        )
