"""Finding the site generator's project that a folder is in, and how a draft is kept out of that project's builds."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from sitehub_core.sources.folder.config.finder import ConfigFinder
from sitehub_core.sources.generator_projects import GeneratorProject, find_project
from sitehub_core.sources.project import read_text

# The generators that have no mark for a draft, and publish every Markdown file among their pages.
_WITHOUT_DRAFTS = ("vuepress", "vitepress", "mkdocs", "docsify")
_HEXO_POST_FOLDERS = ("_posts", "_drafts")


@dataclass(frozen=True, slots=True)
class Project:
    """The project of a static site generator."""

    generator: str
    """The generator's name in lower case, without a version."""
    pages: Path
    """The folder of the sources that the generator makes pages from."""
    posts: Path
    """The folder of the posts that a draft should resemble."""
    copied_folders: tuple[Path, ...] = ()
    """The folders whose files all reach the published site as they are."""
    builds_drafts: bool = False
    """Whether the configuration tells the generator to publish drafts too."""

    def builds(self, folder: Path) -> bool:
        """Return whether the generator makes pages from the files in a folder."""
        return _is_inside(folder, self.pages)

    def copies(self, folder: Path) -> bool:
        """Return whether every file in a folder is published, whatever its name and its front matter."""
        return any(_is_inside(folder, copied) for copied in self.copied_folders)

    def ignores_draft_marks(self, folder: Path) -> bool:
        """Return whether a Markdown file in a folder is published although its front matter calls it a draft.

        Every one of these generators passes over a file whose name starts with a dot.
        """
        if not self.builds(folder):
            return False
        if self.builds_drafts or self.generator in _WITHOUT_DRAFTS:
            return True
        if self.generator == "hexo":  # Only a post can be unpublished, and not a page.
            return not any(_is_inside(folder, self.pages / name) for name in _HEXO_POST_FOLDERS)
        return False


def _is_inside(folder: Path, parent: Path) -> bool:
    """Return whether a folder is in another, as their paths are written or once symbolic links are followed."""
    return folder.is_relative_to(parent) or _real(folder).is_relative_to(_real(parent))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def projects_around(folder: Path) -> list[Project]:
    """Return the projects that are configured in a folder or above it, the nearest first. The folder need not exist.

    If its path has a symbolic link, a project may be around the link as well as around its target.
    """
    finder = ConfigFinder()
    projects = []
    real_folder = _real(folder)
    for root in dict.fromkeys([folder, *folder.parents, real_folder, *real_folder.parents]):
        for config in finder.configs_in(str(root), folder):
            if config.generator != "plain":
                copied = (config.root / "public", config.location / "public", config.location / "dist")
                projects.append(Project(config.generator.rstrip("12"), config.root, config.root, copied))
        found = find_project(root)
        if found:
            projects.append(_describe(found))
        elif os.path.isfile(root / "_config.yml"):  # GitHub Pages needs no more to build with Jekyll.
            projects.append(Project("jekyll", root, root / "_posts", (root / "_site",)))
        elif "$docsify" in read_text(root / "index.html"):
            projects.append(Project("docsify", root, root))
    return projects


def generator_of_repository_folder(folder: str) -> str:
    """Return the generator that a folder of a repository belongs to by its name, or "" if the name does not tell."""
    if re.search(r"(^|/)source/_(posts|drafts)(/|$)", folder):
        return "hexo"
    if re.search(r"(^|/)_(posts|drafts)(/|$)", folder):
        return "jekyll"
    if re.match(r"content(/|$)", folder):
        return "hugo"
    return ""


def _describe(found: GeneratorProject) -> Project:
    generator = found.generator.lower()
    posts = found.pages_folder
    if generator in ("hexo", "jekyll"):
        posts = posts / "_posts"
    copied = [found.built_folder]
    if generator in ("hugo", "docusaurus"):
        copied.append(found.root / "static")
    return Project(generator, found.pages_folder, posts, tuple(copied), found.builds_drafts)
