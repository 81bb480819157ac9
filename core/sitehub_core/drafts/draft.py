"""`Draft`, the form in which every target takes a post, an answer or a newsletter's issue."""

import hashlib
import json
import re
import sys
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field

from sitehub_core.drafts.numbering import Numbering
from sitehub_core.model.source import DraftKind

# With a date and a key, a name of this many Chinese characters stays far below a file system's 255 bytes.
_MAX_SLUG_CHARS = 40
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True, slots=True)
class Draft:
    """A text that an assistant proposes for one site."""

    kind: DraftKind
    title: str
    """The title as plain text. An issue's does not have its number yet."""
    body: str
    """The text as Markdown, not yet made harmless."""
    subject_key: str
    """A hash of what the draft is about: its title, or its question. Another version of the draft has the same."""
    text_key: str
    """A hash of the rest of the tool's arguments."""
    summary: str = ""
    tags: tuple[str, ...] = ()
    fields: Mapping[str, str] = field(default_factory=dict)
    """Further front matter, such as the address of an answer's question."""
    numbering: Numbering | None = None
    """For an issue, the numbers that are taken. Only the target knows those of other drafts, so it picks the next."""

    @property
    def key(self) -> str:
        """A hash of the tool's arguments, by which a target finds the draft that an earlier call made."""
        return f"{self.subject_key}-{self.text_key}"

    @property
    def slug(self) -> str:
        """The title's letters and digits, joined by hyphens, for a file's name."""
        title = unicodedata.normalize("NFKC", self.title).lower()
        # Under a legacy locale, a file's name cannot have every character.
        encoding = sys.getfilesystemencoding()
        words = _WORD.findall(title.encode(encoding, errors="replace").decode(encoding))
        return "-".join(words)[:_MAX_SLUG_CHARS].rstrip("-") or "draft"

    @property
    def file_name(self) -> str:
        """A name for the draft's file that is safe on any system, and that no other draft has."""
        return self.slug + self.file_suffix

    @property
    def file_suffix(self) -> str:
        """The end of `file_name`, by which the file is found again. The start changes if a question is retitled."""
        return f"-{short_hash(self.key)}.md"

    def next_number(self) -> int | None:
        """Return the number that an issue gets unless a waiting draft has it, or None for a post or an answer."""
        return self.numbering.next_number() if self.numbering else None

    def numbered_title(self, number: int | None) -> str:
        """Return the title, with an issue's number in it."""
        if self.numbering is None or number is None:
            return self.title
        return self.numbering.title_for(number, self.title)

    @property
    def full_title(self) -> str:
        """The title, with `next_number` in an issue's. It is for a target that cannot see other drafts' numbers."""
        return self.numbered_title(self.next_number())


def short_hash(value: object) -> str:
    """Return eight hexadecimal digits that identify a JSON value."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:8]
