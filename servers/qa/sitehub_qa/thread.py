"""A question and its answers as one Markdown text with sections."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sitehub_core.content.markdown_blocks import heading_sections, read_blocks
from sitehub_core.model.items import Section

# A heading starts with `#`, or is underlined. Most posts have neither, and need not be parsed.
_SIGN_OF_HEADING = re.compile(r"#|[-=][ \t]*+(?:[\r\n]|\Z)")


@dataclass(frozen=True, slots=True)
class ForumAnswer:
    """One answer to a question, in Markdown."""

    id: str
    text: str
    accepted: bool
    score: float


def join_thread(question: str, answers: Sequence[ForumAnswer]) -> tuple[str, tuple[Section, ...]]:
    """Join a question and its answers into one Markdown text, and return the text and its sections.

    The accepted answer comes first, then the others by descending score. Among equal scores, the older comes first.
    """
    ordered = sorted(answers, key=lambda each: (not each.accepted, -each.score, len(each.id), each.id))
    content = _trimmed(question)
    sections = _headings(content, 0)
    for number, answer in enumerate(ordered, start=1):
        label = f"回答 {number}（已采纳）" if answer.accepted else f"回答 {number}"
        content += "\n\n" if content else ""
        sections.append(Section(len(content), label, level=1, role="label"))
        content += f"# {label}\n\n"
        text = _trimmed(answer.text)
        sections += _headings(text, len(content))
        content += text
    return content, tuple(sections)


def _trimmed(text: str) -> str:
    """Trim a post's Markdown, and close any code fence left open, which would turn every later answer into code."""
    text = text.lstrip("\n").rstrip()
    if "```" in text or "~~~" in text:
        last = read_blocks(f"{text}\n\n# end")[-1]
        if last.kind == "code" and (fence := re.match(r"`{3,}|~{3,}", text[last.start :].lstrip())):
            return f"{text}\n{fence[0]}"
    return text


def _headings(text: str, offset: int) -> list[Section]:
    """Return a section for each heading in a post, one level deeper so that it nests under a heading like `回答 1`.

    `offset` is the position at which the post starts in the text of the whole thread.
    """
    if not _SIGN_OF_HEADING.search(text):
        return []
    found = heading_sections(read_blocks(text))
    return [replace(each, start=each.start + offset, level=each.level + 1) for each in found]
