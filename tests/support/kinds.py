"""The source class of each built-in kind."""

from sitehub_blog import BlogSource
from sitehub_docs import DocsSource
from sitehub_gallery import GallerySource
from sitehub_qa import QaSource
from sitehub_res import ResSource
from sitehub_weekly import WeeklySource

KINDS = {
    "blog": BlogSource,
    "docs": DocsSource,
    "qa": QaSource,
    "res": ResSource,
    "weekly": WeeklySource,
    "gallery": GallerySource,
}
