"""Asking the person who runs `add`."""

import re
import sys
import unicodedata
from collections.abc import Sequence

from sitehub_core.model.errors import HubError
from sitehub_core.text.terminal import printable


class TerminalOwner:
    """Asks on stderr and reads stdin, so answers can be piped in. With `--yes` it asks nothing."""

    def __init__(self, *, unattended: bool) -> None:
        self.is_unattended = unattended

    def choose(self, question: str, options: Sequence[str], *, several: bool = False) -> list[int]:
        menu = "".join(
            f"\n  {letter}) {printable(option)}"
            for letter, option in zip(_letters(options), options, strict=True)
        )
        prompt = f"{question}{menu}\n{'Letters, with spaces between' if several else 'Letter'}:"
        while answer := self._read(prompt):
            chosen = re.findall(r"\w+", unicodedata.normalize("NFKC", answer).lower())
            if chosen and set(chosen) <= set(_letters(options)) and (several or len(chosen) == 1):
                return sorted({_letters(options).index(letter) for letter in chosen})
            prompt = "Type a letter from the list, or nothing to stop:"
        raise HubError(
            f"this needs an answer; run it on a terminal, without --yes. {question} ({'; '.join(options)})"
        )

    def ask(self, question: str) -> str:
        return self._read(f"{question}\nLeave it empty if you do not know:") or ""

    def warn(self, warning: str) -> None:
        sys.stdout.flush()
        print(printable(f"warning: {warning}"), file=sys.stderr)

    def confirm(self, question: str) -> None:
        if self.is_unattended:
            return
        answer = self._read(f"{question} [y/N]")
        if answer is None:
            raise HubError("there is no terminal to ask on; pass --yes to add it unasked")
        if not _is_yes(answer):
            raise HubError("the answer was not yes")

    def agrees(self, question: str) -> bool:
        """Whether the owner says yes in person. `--yes` does not."""
        return _is_yes(self._read(f"{question} [y/N]") or "")

    def _read(self, prompt: str) -> str | None:
        """None if nobody is there."""
        if self.is_unattended or sys.stdin is None:
            return None
        sys.stdout.flush()
        print(printable(prompt, keep="\n"), end=" ", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not (line and sys.stdin.isatty()):
            print(file=sys.stderr)
        return line.strip() if line else None


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def _is_yes(answer: str) -> bool:
    return unicodedata.normalize("NFKC", answer).lower() in ("y", "yes", "是")


def _letters(options: Sequence[str]) -> list[str]:
    """Not numbers, which would be taken for a status column's own values."""
    return [chr(ord("a") + place % 26) * (place // 26 + 1) for place in range(len(options))]
