"""Ask the site's owner about the columns and tables that may decide which rows are public.

When nobody is there to answer, as with `add --yes`, the questions are collected so that one error names them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Owner

_DISMISSAL = "it has nothing to do with who may read"


@dataclass(frozen=True, slots=True)
class OwnerQuestion:
    """A multiple-choice question for the site's owner, about a column or table that may hide rows from visitors."""

    subject: str
    """The column or table that the question is about, such as `posts.tier`."""
    text: str
    options: Sequence[str]


class Interview:
    """Asks the site's owner each question once, and remembers the answers."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._answers: dict[str, list[int]] = {}
        self._first_failure: HubError | None = None
        self._unasked_subjects: list[str] = []

    @property
    def has_asked(self) -> bool:
        """Whether any question has been put to the site's owner."""
        return bool(self._answers)

    def choose(self, question: OwnerQuestion, *, several: bool = True) -> list[int]:
        """Ask a multiple-choice question, and return the indexes of the chosen options.

        If nobody answers, the list is empty, and `raise_if_unanswered` later raises.
        """
        if question.text not in self._answers:
            self._answers[question.text] = self._ask(question, several)
        return self._answers[question.text]

    def choose_or_dismiss(self, question: OwnerQuestion) -> list[int] | None:
        """Ask a multiple-choice question with an added last option, "it has nothing to do with who may read".

        Return None if only that option is chosen, and otherwise the indexes of the other chosen options.
        """
        dismissal_index = len(question.options)
        indexes = self.choose(replace(question, options=[*question.options, _DISMISSAL]))
        if indexes == [dismissal_index]:
            return None
        return [index for index in indexes if index != dismissal_index]

    def choose_one(self, question: OwnerQuestion) -> str | None:
        """Ask a single-choice question, and return the text of the chosen option, or None if nobody answers."""
        indexes = self.choose(question, several=False)
        if len(indexes) != 1:
            return None
        return question.options[indexes[0]]

    def raise_if_unanswered(self) -> None:
        """Raise `HubError` if a question to the site's owner got no answer.

        The message also names the columns and tables that the remaining questions would have been about.
        """
        if self._first_failure is None:
            return
        if not self._unasked_subjects:
            raise self._first_failure
        subjects = ", ".join(f"`{subject}`" for subject in dict.fromkeys(self._unasked_subjects))
        raise HubError(f"{self._first_failure}. It will also ask about {subjects}")

    def _ask(self, question: OwnerQuestion, several: bool) -> list[int]:
        """Put a question to the site's owner, unless an earlier question went unanswered.

        In that case, only record which column or table this question is about, for the error message.
        """
        if self._first_failure:
            self._unasked_subjects.append(question.subject)
            return []
        try:
            return self._owner.choose(question.text, question.options, several=several)
        except HubError as error:
            self._first_failure = error
            return []
