"""The types of an index's fields, which decide how each field can be searched, counted and sorted."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.privacy_columns import role_of
from sitehub_opensearch.cluster import Json
from sitehub_opensearch.settings import DocumentFields

# A time outside this range means "no date", and a `date_nanos` field refuses such a time as a bound.
MIN_TIME = datetime(1970, 1, 2, tzinfo=UTC)
MAX_TIME = datetime(2262, 1, 1, tzinfo=UTC)

_KEYWORD_TYPES = {"keyword", "constant_keyword", "wildcard", "_id"}
_TEXT_TYPES = {"text", "match_only_text", "search_as_you_type"}
_DATE_TYPES = {"date", "date_nanos"}
_NUMBER_TYPES = {"long", "integer", "unsigned_long", "double"}
_OBJECT_TYPES = {"object", "nested"}


class SearchableField(NamedTuple):
    """A field or subfield of the index that a query can search."""

    name: str
    nested_path: str
    """The innermost `nested` field that contains this field, or "" if there is none."""


class FieldTypes:
    """The types of the fields that the settings name, read from the cluster's `_field_caps` response.

    Creating it raises `SourceError` if the site cannot be searched with these fields.
    """

    def __init__(self, fields: DocumentFields, capabilities: Json) -> None:
        self.fields = fields
        self.index_count = len(capabilities.get("indices", ()))
        self._types: dict[str, Json] = capabilities["fields"]
        if not self.index_count:
            raise SourceError("no open index matches `indices`; check it, and the cluster's health")
        if not (self.text_field(fields.title) or self.text_field(fields.content)):
            raise SourceError(
                "the index has no text field that `fields.title` or `fields.content` names; set them"
            )
        self._check_sortable("updated_at", fields.updated_at)
        self._check_sortable("published_at", fields.published_at)

    def text_field(self, name: str) -> SearchableField | None:
        """Return the named field, or a subfield of it, that is analysed into words."""
        return self._find_field(name, _TEXT_TYPES)

    def keyword_field(self, name: str) -> SearchableField | None:
        """Return the named field, or a subfield of it, that indexes each value whole."""
        return self._find_field(name, _KEYWORD_TYPES)

    def countable_field(self, name: str) -> SearchableField | None:
        """Return the named field, or a subfield of it, whose values a `terms` aggregation can count."""
        keyword_field = self.keyword_field(name)
        if keyword_field and self._has_capability(keyword_field.name, "aggregatable"):
            return keyword_field
        return None

    def is_date(self, name: str) -> bool:
        """Return whether the named field has a date type in every index."""
        return self._has_type(name, _DATE_TYPES)

    def time_fields(self, *, published_first: bool) -> list[str]:
        """Return the names of the index's "updated" and "published" time fields, in order of preference.

        A document's date is taken from the first of these fields in which it has a value.
        """
        names = [self.fields.updated_at, self.fields.published_at]
        if published_first:
            names.reverse()
        return [name for name in dict.fromkeys(names) if name in self._types]

    def visibility_flags(self) -> list[str]:
        """Return the fields whose names, such as `is_draft`, suggest that some documents are not public."""
        paths = self._unused_fields_beside_title()
        table = TableInfo("document", tuple(paths))
        flags = []
        for name, path in sorted(paths.items()):
            role = role_of(table, name)
            is_date_of_publication = role == "shows" and self.is_date(path)
            if role not in (None, "type") and not is_date_of_publication:
                flags.append(path)
        return flags

    def warnings(self) -> Iterator[str]:
        """Yield a warning for each field in the settings that the index lacks or cannot search."""
        for setting, name in self.fields.by_setting.items():
            problem = self._field_problem(setting, name)
            if problem:
                yield f"{problem}; correct `fields.{setting}`"
        if self.text_field(self.fields.tags) and not self.keyword_field(self.fields.tags):
            yield "`fields.tags` has no keyword form, so `tag` also matches part of a tag; add a keyword subfield"

    def _field_problem(self, setting: str, name: str) -> str | None:
        """Return why the field that one setting names is not fully usable, or None if it is."""
        if name not in self._types:
            return f"the index has no field {name!r}"
        if setting in ("title", "summary", "content") and not self.text_field(name):
            return f"{name!r} is not a text field, so words in it are not found"
        is_searchable = self.text_field(name) or self.keyword_field(name)
        if setting in ("url", "tags") and not is_searchable:
            return f"{name!r} is not a keyword or text field, so items are not found by it"
        for parent in _parents(name):
            types = self._types.get(parent, {})
            if "nested" in types and len(types) > 1:
                return f"{parent!r} is `nested` in only some indices, and {name!r} is not searched in those"
        return None

    def _check_sortable(self, setting: str, name: str) -> None:
        """Raise `SourceError` if the index has the named field but cannot sort documents by it as a time."""
        if name not in self._types:
            return
        if self._nested_path(name):
            raise SourceError(
                f"`fields.{setting}` is inside a `nested` field, so it cannot be sorted by; "
                "name a date of the document itself, or leave it out"
            )
        is_time = self.is_date(name) or self._has_type(name, _NUMBER_TYPES)
        if not (is_time and self._has_capability(name, "aggregatable")):
            raise SourceError(
                f"`fields.{setting}` cannot be sorted by; name a date field or one of Unix times, or leave it out"
            )

    def _unused_fields_beside_title(self) -> dict[str, str]:
        """Return the index's fields that the settings do not mention and that are top-level or siblings of the title.

        The result maps the last part of each field's dotted path to the whole path: `{"status": "post.status"}`.
        """
        title_parent = self.fields.title.rpartition(".")[0]
        used_paths = self.fields.by_setting.values()
        paths = {}
        for path in self._types:
            parent, _, name = path.rpartition(".")
            is_beside_title = parent in ("", title_parent)
            is_metadata = name.startswith("_")
            if is_beside_title and not is_metadata and path not in used_paths:
                paths[name] = path
        return paths

    def _find_field(self, name: str, types: set[str]) -> SearchableField | None:
        """Return the named field, or else its first subfield, that is searchable and has one of the types."""
        if name not in self._types or self._has_type(name, _OBJECT_TYPES):
            return None
        subfields = sorted(path for path in self._types if path.startswith(f"{name}."))
        for path in [name, *subfields]:
            if self._has_type(path, types) and self._has_capability(path, "searchable"):
                return SearchableField(path, self._nested_path(name))
        return None

    def _nested_path(self, name: str) -> str:
        """Return the innermost `nested` field that contains the named field, or "" if there is none."""
        for parent in _parents(name):
            if self._has_type(parent, {"nested"}):
                return parent
        return ""

    def _has_type(self, name: str, types: set[str]) -> bool:
        """Return whether the named field has one of the types in every index that has the field."""
        return name in self._types and self._types[name].keys() <= types

    def _has_capability(self, name: str, capability: str) -> bool:
        return all(capabilities.get(capability) for capabilities in self._types[name].values())


def _parents(name: str) -> Iterator[str]:
    """Yield the objects that contain a field, innermost first: `a.b` and then `a` for the field `a.b.c`."""
    while "." in name:
        name = name.rpartition(".")[0]
        yield name
