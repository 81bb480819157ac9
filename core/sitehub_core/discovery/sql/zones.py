"""The time zone of a schema's dates, where they have no offset."""

from collections.abc import Sequence
from datetime import tzinfo

from pydantic import ValidationError

from sitehub_core.model.recognition import Owner
from sitehub_core.model.settings import SiteSettings
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.names import words

DEFAULT_ZONE = str(SiteSettings.model_fields["timezone"].default)

# Rails and Prisma store UTC unless they are told not to.
_FRAMEWORK_TABLES = ("ar_internal_metadata", "_prisma_migrations")
_UTC_SHAPES = {
    "Ghost": ("visibility", "show_title_and_feature_image mobiledoc lexical codeinjection_head"),
    "FlaskBB": ("forum_id", "date_created", "last_updated", "hidden_at"),
    "Flarum": ("first_post_id", "last_posted_at", "hidden_at", "is_private"),
}
"""The columns by which an application's table of items is known. Spaces separate alternatives."""


def stores_utc(items: FoundTable, date_column: str, tables: Sequence[FoundTable]) -> bool:
    """Whether the schema has a shape that is known to store UTC."""
    if words(date_column)[-1:] in (["utc"], ["gmt"]):
        return True
    if any(table.name in _FRAMEWORK_TABLES for table in tables):
        return True
    return any(all(map(items.column, shape)) for shape in _UTC_SHAPES.values())


def ask_for_zone(owner: Owner, subject: str, newest: object) -> str:
    """The zone's name, or nothing if the owner does not know."""
    question = (
        f"In which time zone is `{subject}`, whose latest value is {newest}? "
        f"Type UTC, a name or an offset such as +08:00. The default is {DEFAULT_ZONE}."
    )
    while answer := owner.ask(question):
        name = "UTC" if answer.lower() in ("utc", "gmt") else answer
        try:
            zone_named(name)
        except ValidationError:
            question = "That is no time zone. Type UTC, a name such as Europe/Berlin, or +08:00."
        else:
            return name
    return ""


def zone_named(name: str) -> tzinfo:
    return SiteSettings(timezone=name).zone
