"""Putting doubts to the owner. With nobody to answer, they are collected so that one message names them all."""

from collections.abc import Sequence
from dataclasses import dataclass

from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Owner

UNRELATED = "it has nothing to do with who may read"


@dataclass(frozen=True, slots=True)
class Doubt:
    """Something in a schema that may decide which rows are public."""

    subject: str
    """A column or a table, such as `posts.tier`."""
    question: str
    options: Sequence[str]


class Interview:
    """Asks each doubt once, and remembers the answer."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._answers: dict[str, list[int]] = {}
        self._first_failure: HubError | None = None
        self._unasked: list[str] = []

    @property
    def had_doubts(self) -> bool:
        return bool(self._answers)

    def choose(self, doubt: Doubt, *, several: bool = True) -> list[int]:
        """The places of the chosen options. There are none if nobody answers, and then `conclude` raises."""
        if doubt.question not in self._answers:
            self._answers[doubt.question] = self._ask(doubt, several)
        return self._answers[doubt.question]

    def choose_or_dismiss(self, doubt: Doubt) -> list[int] | None:
        """Like `choose`, with a last option that dismisses the doubt. None if that alone is chosen."""
        dismissal = len(doubt.options)
        places = self.choose(Doubt(doubt.subject, doubt.question, [*doubt.options, UNRELATED]))
        if places == [dismissal]:
            return None
        return [place for place in places if place != dismissal]

    def conclude(self) -> None:
        """Raise if any doubt is still open."""
        if self._first_failure is None:
            return
        if not self._unasked:
            raise self._first_failure
        others = ", ".join(f"`{subject}`" for subject in dict.fromkeys(self._unasked))
        raise HubError(f"{self._first_failure}. It will also ask about {others}")

    def _ask(self, doubt: Doubt, several: bool) -> list[int]:
        if self._first_failure:
            self._unasked.append(doubt.subject)
            return []
        try:
            return self._owner.choose(doubt.question, doubt.options, several=several)
        except HubError as error:
            self._first_failure = error
            return []
