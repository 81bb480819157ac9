"""Find the time zone of a database's dates that have no offset, from the schema or by asking the site's owner."""

from collections.abc import Sequence
from datetime import tzinfo

from pydantic import ValidationError

from sitehub_core.model.recognition import Owner
from sitehub_core.model.settings import SiteSettings
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.names import words

DEFAULT_ZONE = str(SiteSettings.model_fields["timezone"].default)

_UTC_NAMES = ("utc", "gmt")
# The bookkeeping tables of Rails and Prisma, which store UTC unless they are told not to.
_UTC_FRAMEWORK_TABLES = ("ar_internal_metadata", "_prisma_migrations")
# Applications that store UTC, each with the columns that identify its table of items. Spaces separate alternatives.
_UTC_APPLICATIONS = {
    "Ghost": ("visibility", "show_title_and_feature_image mobiledoc lexical codeinjection_head"),
    "FlaskBB": ("forum_id", "date_created", "last_updated", "hidden_at"),
    "Flarum": ("first_post_id", "last_posted_at", "hidden_at", "is_private"),
}


def stores_utc(items: TableInfo, date_column: str, tables: Sequence[TableInfo]) -> bool:
    """Return whether a date column is known to hold UTC, by its name or by the application that made the schema."""
    column_words = words(date_column)
    if column_words and column_words[-1] in _UTC_NAMES:
        return True
    if any(table.name in _UTC_FRAMEWORK_TABLES for table in tables):
        return True
    return any(_has_columns(items, columns) for columns in _UTC_APPLICATIONS.values())


def ask_for_zone(owner: Owner, column: str, latest_value: object) -> str:
    """Ask the site's owner for the time zone of a date column, until the answer is a valid zone or is empty."""
    question = (
        f"In which time zone is `{column}`, whose latest value is {latest_value}? "
        f"Type UTC, a name or an offset such as +08:00. The default is {DEFAULT_ZONE}."
    )
    while True:
        answer = owner.ask(question)
        if not answer:
            return ""
        if answer.lower() in _UTC_NAMES:
            return "UTC"
        try:
            parse_zone(answer)
        except ValidationError:
            question = "That is no time zone. Type UTC, a name such as Europe/Berlin, or +08:00."
        else:
            return answer


def parse_zone(name: str) -> tzinfo:
    """Return the time zone for a name such as `Europe/Berlin` or `+08:00`. Raise `ValidationError` if invalid."""
    return SiteSettings(timezone=name).zone


def _has_columns(table: TableInfo, columns: Sequence[str]) -> bool:
    return all(table.column(names) for names in columns)
