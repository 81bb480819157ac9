"""The settings and source of a gallery: which tables it reads, and how their rows become an image's item."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.sources.sql import Row, RowsByTable, Select, SqlSettings, SqlSource, TableSpec
from sitehub_core.sources.storage import Storage, StorageSettings, StorageSource


class GallerySettings(SqlSettings):
    """The settings of an image gallery that is read from a database."""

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
        """The owner's SELECT for the table `images`, if the `query` setting gives one."""
        return {"images": self.query} if self.query else {}


class GallerySource(SqlSource[GallerySettings], StorageSource[GallerySettings]):
    """Reads images' captions and links from a gallery's database."""

    settings_class = GallerySettings
    default_name = "图片素材"
    content_type = "image"
    type_words = ("图片", "照片", "壁纸", "素材", "图", "配图", "风景")
    table_specs = (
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
        """Build an image's item from its row, with its tags and albums. The item's content is the description."""
        terms = parts.get("terms", ())
        tags = {term.name("name") for term in terms if term.boolean("is_tag")}
        tags.discard("")
        albums = sorted(term.name("name") for term in terms if not term.boolean("is_tag"))
        category = row.name("category")
        categories = [name for name in dict.fromkeys([category, *albums]) if name]
        url = row.line("url")
        extra = {
            "thumbnail_url": row.line("thumbnail_url"),
            "page_url": row.line("page_url"),
            "category": category,
        }
        return Item(
            id=item_id,
            title=row.name("title"),
            content=row.markdown("description", url),
            url=url or None,
            updated_at=row.date("updated_at"),
            published_at=row.date("published_at"),
            tags=(*row.labels("tags"), *sorted(tags)),
            categories=tuple(categories),
            extra={name: value for name, value in extra.items() if value},
        )

    async def prepare(self) -> None:
        """Load the library that signs links, if the gallery's images are in a private bucket."""
        await self.storage.prepare()

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Find the galleries in a database that `add` was given: known applications, and tables of images."""
        from sitehub_core.discovery.sql.recognition import recognise_database
        from sitehub_gallery.proposal import find_images, propose_images

        return await recognise_database(
            origin, cls.settings_class.package, "a gallery", find_images, propose_images
        )
