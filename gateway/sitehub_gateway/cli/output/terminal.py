"""The rich console that commands print styled text to, and the progress bars that they show while indexing."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

# Where stderr is not a terminal, a build of fewer items than this is too quick to be worth a line.
_MIN_ITEMS_TO_ANNOUNCE = 200


class _Console(Console):
    """A rich console that lets `BrokenPipeError` reach its caller."""

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, though a reader that has seen enough is no failure.


def open_console(*, stderr: bool = False) -> Console:
    """Return a console that prints text literally: it reads no markup or emoji codes, and breaks no lines."""
    return _Console(stderr=stderr, highlight=False, markup=False, emoji=False, soft_wrap=True)


class IndexingBars:
    """A progress bar for each site whose index is being built or updated."""

    def __init__(self, display: Progress) -> None:
        self._display = display
        self._bars: dict[str, TaskID] = {}

    def update(self, code: str, progress: tuple[int, int] | None) -> None:
        """Show a site's progress, given as (items done, items in all). With None, hide the site's bar."""
        if progress is None:
            self.hide(code)
            return
        done, total = progress
        if code not in self._bars:
            self._add_bar(code, total)
        self._display.update(self._bars[code], completed=done, total=total, visible=True)

    def hide(self, code: str) -> None:
        """Hide a site's progress bar, if the site has one."""
        if code in self._bars:
            self._display.update(self._bars[code], completed=1, total=1, visible=False)

    def _add_bar(self, code: str, total: int) -> None:
        self._bars[code] = self._display.add_task(code)
        console = self._display.console
        if not console.is_terminal and total >= _MIN_ITEMS_TO_ANNOUNCE:
            console.print(f"Indexing {code}: {total} items")


@contextmanager
def show_indexing_bars() -> Iterator[IndexingBars]:
    """Show indexing progress on stderr during the block: bars on a terminal, and otherwise a line per long build."""
    console = open_console(stderr=True)
    display = Progress(
        TextColumn("Indexing {task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    with display:
        yield IndexingBars(display)
