"""Learning from a site's own posts how its files are named, and which keys their front matter has."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sitehub_core.drafts.projects import Project
from sitehub_core.model.errors import SourceError
from sitehub_core.sources.folder.fields import field_name
from sitehub_core.sources.folder.files import Folder
from sitehub_core.sources.folder.front_matter import FrontMatter, front_matter_text, split_front_matter
from sitehub_core.sources.folder.page import is_index
from sitehub_core.sources.project import read_text

_SAMPLE_SIZE = 20
# The fields that are the same on every post of a site. No other value is copied, since it may be one post's own.
_SHARED_FIELDS = ("layout", "type", "author", "toc", "comments")
_TOP_LEVEL_KEY = re.compile(r"^(?P<key>[A-Za-z][\w-]*) *[:=]", re.M)
_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d-")


@dataclass(frozen=True, slots=True)
class Conventions:
    """How a site writes a post's file."""

    generator: str = ""
    """The generator's name in lower case, or "" if it is not known."""
    is_toml: bool = False
    date_key: str = ""
    """The key of a post's date, or "" if posts have none."""
    date_example: str = ""
    tags_key: str = "tags"
    summary_key: str = "description"
    shared_fields: Mapping[str, str] = field(default_factory=dict)
    has_title_heading: bool = False
    """Whether a post's text starts with its title, as a heading."""
    has_dated_names: bool = False
    is_held_for_review: bool = False
    """Whether the file waits in a pull request, where no build reads it, so that `draft: true` alone is enough."""


class _Post(NamedTuple):
    """What one of a site's posts shows of the site's conventions."""

    name: str
    front: FrontMatter
    keys: Sequence[str]
    """The keys of its front matter, as they are spelled."""
    is_toml: bool
    has_title_heading: bool


def learn_conventions(project: Project | None, folders: Iterable[Path]) -> Conventions:
    """Return the conventions of the newest posts in the first of some folders that has any."""
    generator = project.generator if project else ""
    posts = next(filter(None, map(_newest_posts, folders)), [])
    default_date_key = "date" if generator in ("hexo", "hugo", "jekyll") else ""
    date_key = _commonest_key(posts, ("date", "pubdate", "pubdatetime", "publishdate", "createtime"))
    dates = [post.front.text(field_name(date_key)) for post in posts]
    return Conventions(
        generator,
        is_toml=generator == "hugo" and _are_most(post.is_toml for post in posts),
        date_key=date_key or default_date_key,
        date_example=next(filter(None, dates), ""),
        tags_key=_commonest_key(posts, ("tags", "tag")) or "tags",
        summary_key=_commonest_key(posts, ("description", "summary", "excerpt")) or "description",
        shared_fields=_shared_fields(posts),
        has_title_heading=project is not None and _are_most(post.has_title_heading for post in posts),
        has_dated_names=_are_most(bool(_DATED_NAME.match(post.name)) for post in posts),
    )


def _newest_posts(root: Path) -> list[_Post]:
    """Return the published posts that were last edited in a folder, at any depth."""
    pages = []
    with suppress(SourceError):  # The folder is missing, or holds no Markdown.
        pages = sorted(Folder(root).pages([]), key=lambda page: (page[1].st_mtime, page[0]), reverse=True)
    posts: list[_Post] = []
    for path, _ in pages:
        is_list_page = path.endswith("_index.md") or (is_index(path) and "/" not in path)
        text = "" if is_list_page else read_text(root / path)
        front, body = split_front_matter(text)
        if text and not front.hidden:
            keys = _TOP_LEVEL_KEY.findall(front_matter_text(text))
            posts.append(_Post(Path(path).name, front, keys, text.startswith("+++"), body.startswith("# ")))
        if len(posts) == _SAMPLE_SIZE:
            break
    return posts


def _are_most(facts: Iterable[bool]) -> bool:
    counts = Counter(facts)
    return counts[True] > counts[False]


def _commonest_key(posts: Sequence[_Post], names: Sequence[str]) -> str:
    """Return the commonest key of the posts that is one of some field names, as it is spelled, or "" if none is."""
    counts = Counter(key for post in posts for key in post.keys if field_name(key) in names)
    return max(counts, key=counts.__getitem__, default="")


def _shared_fields(posts: Sequence[_Post]) -> dict[str, str]:
    """Return the fields, such as `layout`, in which most posts have one and the same value."""
    shared = {}
    for name in _SHARED_FIELDS:
        values = Counter(post.front.fields.get(name) for post in posts)
        for value, count in values.most_common(1):
            if value and len(value) == 1 and count > len(posts) / 2:
                shared[name] = value[0]
    return shared
