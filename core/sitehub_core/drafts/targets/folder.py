"""The target `folder`, which writes each draft as a new Markdown file."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from anyio import to_thread

from sitehub_core.drafts.conventions import Conventions, learn_conventions
from sitehub_core.drafts.draft import Draft
from sitehub_core.drafts.markdown_file import draft_marks, write_markdown
from sitehub_core.drafts.numbering import ISSUE_FILE
from sitehub_core.drafts.projects import Project, projects_around
from sitehub_core.drafts.targets.base import DraftReply, Target
from sitehub_core.model.errors import SourceError


class _Plan(NamedTuple):
    """The file that a draft is to be, or already is."""

    path: Path
    text: str
    number: int | None
    exists: bool
    hint: str


class FolderTarget(Target):
    """A folder of drafts. It may be inside a site generator's project, or inside a folder that the hub serves."""

    def __init__(self, folder: Path, site_folder: Path | None, zone: tzinfo) -> None:
        """`site_folder` is the folder that the site is read from, if any. Its posts show how to write a draft."""
        self._folder = folder
        self._site_folder = site_folder
        self._zone = zone

    @property
    def place(self) -> str:
        return f"the folder {self._folder}"

    async def preview(self, draft: Draft) -> DraftReply:
        plan = await to_thread.run_sync(self._plan, draft, abandon_on_cancel=True)
        return {**_describe(plan), "markdown": plan.text}

    async def deliver(self, draft: Draft) -> DraftReply:
        return await to_thread.run_sync(self._write, draft, abandon_on_cancel=True)

    async def check(self) -> Sequence[str]:
        await to_thread.run_sync(self._check, abandon_on_cancel=True)
        return ()

    def _check(self) -> None:
        self._projects()
        nearest = next(folder for folder in (self._folder, *self._folder.parents) if os.path.lexists(folder))
        if not nearest.is_dir():
            raise self._cannot_write(f"{nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise self._cannot_write("Permission denied")

    def _write(self, draft: Draft) -> DraftReply:
        plan = self._plan(draft)
        try:
            is_created = not plan.exists and _create_file(plan.path, plan.text)
        except OSError as error:
            raise self._cannot_write(error.strerror or "unknown cause") from error
        hint = plan.hint if is_created else "This same draft was made before, and is left as it is."
        return {"created": is_created, **_describe(plan), "hint": hint}

    def _plan(self, draft: Draft) -> _Plan:
        """Work out a draft's file: its name, by which it is found again, and its text."""
        projects = self._projects()
        project = self._project_to_follow(draft, projects)
        conventions = learn_conventions(project, self._folders_of_examples(draft, project))

        names = self._list_names()
        today = datetime.now(self._zone)
        name = draft.file_name
        number = _choose_number(draft, names)
        if number is not None:
            name = f"issue-{number}-{name}"
        elif conventions.has_dated_names:
            name = f"{today:%Y-%m-%d}-{name}"
        is_hidden = any(project.ignores_draft_marks(self._folder) for project in projects)
        if is_hidden:
            name = f".{name}"

        earlier = [other for other in names if other.endswith(draft.file_suffix)]
        if draft.numbering:  # A copy that was kept while the newsletter could not be read has no number.
            earlier = [other for other in earlier if ISSUE_FILE.fullmatch(other)]
        text = write_markdown(draft, number, conventions, today)
        hint = _how_to_publish(draft, conventions, is_hidden=is_hidden)
        return _Plan(self._folder / min(earlier, default=name), text, number, bool(earlier), hint)

    def _projects(self) -> list[Project]:
        """Return the generator projects around the folder. Raise `SourceError` if one would publish any file in it."""
        projects = projects_around(self._folder)
        if any(project.copies(self._folder) for project in projects):
            raise SourceError(
                f"every file in {self._folder} is published with the site; set drafts.path to another folder"
            )
        return projects

    def _project_to_follow(self, draft: Draft, around: Sequence[Project]) -> Project | None:
        """Return the project that builds the folder, else the nearest one around it, else the site's own."""
        candidates = [project for project in around if project.builds(self._folder)]
        candidates += around
        if self._site_folder and draft.kind != "answer":
            candidates += projects_around(self._site_folder)
        return candidates[0] if candidates else None

    def _folders_of_examples(self, draft: Draft, project: Project | None) -> list[Path]:
        """Return the folders whose posts a draft should resemble, the closest first."""
        if draft.kind == "answer":
            return []
        site_folders = [self._site_folder] if self._site_folder else []
        if project is None:
            return site_folders
        return [self._folder, *site_folders, project.posts]

    def _list_names(self) -> list[str]:
        with suppress(OSError):  # If the folder is not just missing, writing to it gives the reason.
            return os.listdir(self._folder)
        return []

    def _cannot_write(self, reason: str) -> SourceError:
        return SourceError(
            f"{self._folder} cannot be written ({reason}); check its permissions and the disk, or set drafts.path"
        )


def _choose_number(draft: Draft, names: Sequence[str]) -> int | None:
    """Return an issue's number, given the names in the folder. A new version of a waiting draft keeps its number."""
    if draft.numbering is None:
        return None
    drafts = [match for match in map(ISSUE_FILE.fullmatch, names) if match]
    for other in drafts:
        if other[0].endswith(draft.file_suffix):
            return int(other["number"])
    for other in drafts:
        is_waiting = int(other["number"]) > draft.numbering.last_number
        if is_waiting and other["slug"] == draft.slug:
            return int(other["number"])
    return draft.numbering.next_number(int(other["number"]) for other in drafts)


def _describe(plan: _Plan) -> DraftReply:
    reply: DraftReply = {"path": str(plan.path)}
    if plan.number is not None:
        reply["issue"] = plan.number
    return reply


def _how_to_publish(draft: Draft, conventions: Conventions, *, is_hidden: bool) -> str:
    """Return the sentence that says what is left for a person to do with a draft's file."""
    if draft.kind == "answer":
        return "Nothing is posted. A person pastes the text below the rule into the forum."
    marks = " and ".join(f"`{key}`" for key in draft_marks(conventions))
    hint = f"Nothing is published. A person removes {marks} from the front matter, and puts the file with the posts."
    if is_hidden:
        hint += " The dot at the start of its name keeps it out of the site's build, and must go too."
    return hint


def _create_file(path: Path, text: str) -> bool:
    """Create a file with all of its text or not at all. Return False if there is one of that name already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # No generator and no search reads a folder whose name starts with a dot.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as scratch:
        written = Path(scratch, "text")
        with written.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        try:
            os.link(written, path)
        except OSError:
            if os.path.lexists(path):
                return False
            written.rename(path)  # Some file systems, such as exFAT, have no hard links.
    return True
