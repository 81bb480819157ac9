"""The console that commands print to, and progress bars for indexing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn

Report = Callable[[str, tuple[int, int] | None], None]

_WORTH_TELLING = 200


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, though a reader that has seen enough is no failure.


def open_console(*, stderr: bool = False) -> Console:
    return _Console(stderr=stderr, highlight=False, markup=False, emoji=False, soft_wrap=True)


@contextmanager
def showing_progress() -> Iterator[Report]:
    """Bars on a terminal; elsewhere, one line for each long build. Both go to stderr."""
    console = open_console(stderr=True)
    columns = TextColumn("Indexing {task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bars: dict[str, TaskID] = {}
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:

        def report(code: str, progress: tuple[int, int] | None) -> None:
            if progress and code not in bars:
                bars[code] = display.add_task(code)
                if not console.is_terminal and progress[1] >= _WORTH_TELLING:
                    console.print(f"Indexing {code}: {progress[1]} items")
            if code in bars:
                done, total = progress or (1, 1)
                display.update(bars[code], completed=done, total=total, visible=progress is not None)

        yield report
