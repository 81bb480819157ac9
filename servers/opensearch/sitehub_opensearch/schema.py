"""What the cluster can do with each of the fields that the settings name."""

from collections.abc import Iterator
from datetime import UTC, datetime

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.flags import role_of
from sitehub_opensearch.cluster import Json
from sitehub_opensearch.settings import Fields

EARLIEST, LATEST = datetime(1970, 1, 2, tzinfo=UTC), datetime(2262, 1, 1, tzinfo=UTC)
"""Outside them a time stands for none, and a field of nanoseconds refuses it as a bound."""

_EXACT = {"keyword", "constant_keyword", "wildcard", "_id"}
_TEXT = {"text", "match_only_text", "search_as_you_type"}
_DATES = {"date", "date_nanos"}
_NUMBERS = {"long", "integer", "unsigned_long", "double"}


class Schema:
    """The named fields' types, from a `_field_caps` reply. Each method takes a field's name."""

    def __init__(self, fields: Fields, capabilities: Json) -> None:
        self.fields = fields
        self.index_count = len(capabilities.get("indices", ()))
        self._types: dict[str, Json] = capabilities["fields"]
        if not self.index_count:
            raise SourceError("no open index matches `indices`; check it, and the cluster's health")
        if not (self.analysed(fields.title) or self.analysed(fields.content)):
            raise SourceError(
                "the index has no text field that `fields.title` or `fields.content` names; set them"
            )
        for part in ("updated_at", "published_at"):
            name = getattr(fields, part)
            is_time = self.is_date(name) or self._is(name, _NUMBERS)
            if name in self._types and not (is_time and self._has(name, "aggregatable")):
                raise SourceError(
                    f"`fields.{part}` cannot be sorted by; name a date field or one of Unix times, or leave it out"
                )

    def analysed(self, name: str) -> str | None:
        """The field, or a subfield of it, in which words can be found."""
        return self._variant(name, _TEXT)

    def exact(self, name: str) -> str | None:
        """The field, or a subfield of it, that holds whole values."""
        return self._variant(name, _EXACT)

    def countable(self, name: str) -> str | None:
        exact = self.exact(name)
        return exact if exact and self._has(exact, "aggregatable") else None

    def is_date(self, name: str) -> bool:
        return self._is(name, _DATES)

    def times(self, *, published_first: bool) -> list[str]:
        """An item goes by the first of these fields that it has."""
        names = [self.fields.updated_at, self.fields.published_at]
        return [
            name for name in dict.fromkeys(names[::-1] if published_first else names) if name in self._types
        ]

    def flags(self) -> list[str]:
        """The fields beside the title whose names say that some documents may not be public."""
        parent = self.fields.title.rpartition(".")[0]
        beside = {}
        for path in self._types:
            folder, _, name = path.rpartition(".")
            if folder in ("", parent) and not name.startswith("_") and path not in self.fields.named.values():
                beside[name] = path
        document = FoundTable("document", tuple(beside))
        flags = []
        for name, path in sorted(beside.items()):
            role = role_of(document, name)
            is_date_of_publication = role == "shows" and self.is_date(path)
            if role not in (None, "type") and not is_date_of_publication:
                flags.append(path)
        return flags

    def doubts(self) -> Iterator[str]:
        for part, name in self.fields.named.items():
            if name not in self._types:
                yield f"the index has no field {name!r}; correct `fields.{part}`"
            elif part in ("title", "summary", "content") and not self.analysed(name):
                yield f"{name!r} is not a text field, so words in it are not found; correct `fields.{part}`"
        if self.analysed(self.fields.tags) and not self.exact(self.fields.tags):
            yield "`fields.tags` has no keyword form, so `tag` also matches part of a tag; add a keyword subfield"

    def _variant(self, name: str, types: set[str]) -> str | None:
        if name not in self._types or self._is(name, {"object", "nested"}):
            return None
        names = [name, *sorted(each for each in self._types if each.startswith(f"{name}."))]
        return next((each for each in names if self._is(each, types) and self._has(each, "searchable")), None)

    def _is(self, name: str, types: set[str]) -> bool:
        return name in self._types and self._types[name].keys() <= types

    def _has(self, name: str, ability: str) -> bool:
        return all(each.get(ability) for each in self._types[name].values())
