"""Asking questions of the site's owner, the person who runs `add`."""

import re
import string
import sys
import unicodedata
from collections.abc import Sequence

from sitehub_core.model.errors import HubError
from sitehub_core.text.terminal import escape_controls
from sitehub_gateway.cli.output.plain import print_lines, print_to_stderr

_YES_ANSWERS = ("y", "yes", "是")


class TerminalOwner:
    """The person who runs `add`, reached through the terminal.

    Questions go to stderr and answers come from stdin, so answers can be piped in. With `--yes` nothing is asked.
    """

    def __init__(self, *, unattended: bool) -> None:
        self.is_unattended = unattended

    def choose(self, question: str, options: Sequence[str], *, several: bool = False) -> list[int]:
        """Show a lettered menu, and return the indexes of the chosen options. Raise `HubError` if none is chosen."""
        letters = _menu_letters(len(options))
        lines = [question]
        for letter, option in zip(letters, options, strict=True):
            lines.append(f"  {letter}) {escape_controls(option)}")
        lines.append("Letters, with spaces between:" if several else "Letter:")

        answer = self._prompt("\n".join(lines))
        while answer:
            chosen = re.findall(r"\w+", _normalise(answer))
            is_right_number = len(chosen) == 1 or (several and len(chosen) > 1)
            if is_right_number and set(chosen) <= set(letters):
                return sorted({letters.index(letter) for letter in chosen})
            answer = self._prompt("Type a letter from the list, or nothing to stop:")
        raise HubError(
            f"this needs an answer; run it on a terminal, without --yes. {question} ({'; '.join(options)})"
        )

    def ask(self, question: str) -> str:
        """Ask for an optional value. Return "" if the owner gives none, or is not there."""
        return self._prompt(f"{question}\nLeave it empty if you do not know:") or ""

    def inform(self, news: str) -> None:
        """Print a line to stdout."""
        print_lines(news)

    def warn(self, warning: str) -> None:
        """Print a warning to stderr, after everything that has been printed to stdout."""
        sys.stdout.flush()
        print_to_stderr(f"warning: {warning}")

    def confirm(self, question: str) -> None:
        """Ask a yes-or-no question, and raise `HubError` unless the answer is yes. `--yes` counts as yes."""
        if self.is_unattended:
            return
        answer = self._prompt(f"{question} [y/N]")
        if answer is None:
            raise HubError("there is no terminal to ask on; pass --yes to add it unasked")
        if not _is_yes(answer):
            raise HubError("the answer was not yes")

    def agrees(self, question: str) -> bool:
        """Ask a yes-or-no question, and return whether the owner typed yes. `--yes` does not count as yes."""
        answer = self._prompt(f"{question} [y/N]")
        return answer is not None and _is_yes(answer)

    def _prompt(self, prompt: str) -> str | None:
        """Print a prompt, and return the line that the owner types. Return None if nobody is there to answer."""
        if self.is_unattended or sys.stdin is None:
            return None
        sys.stdout.flush()
        print(escape_controls(prompt, keep="\n"), end=" ", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        terminal_echoed_newline = line and sys.stdin.isatty()
        if not terminal_echoed_newline:
            print(file=sys.stderr)
        if not line:
            return None
        return line.strip()


def _normalise(answer: str) -> str:
    """Put an answer in lower case, and turn the full-width letters of a Chinese keyboard into ordinary ones."""
    return unicodedata.normalize("NFKC", answer).lower()


def _is_yes(answer: str) -> bool:
    return _normalise(answer) in _YES_ANSWERS


def _menu_letters(count: int) -> list[str]:
    """Return the labels for a menu's options: a to z, then aa, bb and so on.

    Numbers would be confused with the options themselves where those are the values of a status column.
    """
    alphabet = string.ascii_lowercase
    letters = []
    for index in range(count):
        full_rounds, position = divmod(index, len(alphabet))
        letters.append(alphabet[position] * (full_rounds + 1))
    return letters
