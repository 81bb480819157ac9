"""Composing the draft of a post, or of an answer to a forum's question, from a tool's arguments."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from sitehub_core.content.markdown_events import too_complex_reason
from sitehub_core.drafts.arguments import (
    MAX_SUMMARY_CHARS,
    MAX_TITLE_CHARS,
    printable,
    read_content,
    read_line,
    read_required_line,
    read_tags,
)
from sitehub_core.drafts.code import with_plain_code
from sitehub_core.drafts.draft import Draft, short_hash
from sitehub_core.drafts.plain_text import escape_address, escape_inline
from sitehub_core.model.arguments import Arguments
from sitehub_core.model.settings import is_web_address

MAX_QUOTED_CHARS = 2000
"""How much of a question's text is quoted above its answer."""
# The heading under which a thread's first answer starts.
_FIRST_ANSWER = re.compile(r"^# 回答 1(?:（已采纳）)?$", re.M)


@dataclass(frozen=True, slots=True)
class Question:
    """A forum's question, without its answers."""

    id: str
    title: str
    url: str = ""
    text: str = ""

    @classmethod
    def from_page(cls, page: Mapping[str, Any]) -> Self:
        """Return the question in a reply of `get_content`."""
        text, *answers = _FIRST_ANSWER.split(printable(page["content"]), maxsplit=1)
        if too_complex_reason(text):
            text = ""
        text = with_plain_code(text.strip())
        is_cut_short = "next_offset" in page and not answers
        if is_cut_short:
            text += "\n\n……"
        url = page["url"] if is_web_address(page["url"] or "") else ""
        title = read_line(page["title"][:MAX_TITLE_CHARS], "title", MAX_TITLE_CHARS)
        return cls(page["id"], title or page["id"], url, text)


def compose_post(arguments: Arguments) -> Draft:
    """Return the draft that the arguments of `create_post_draft` describe. Raise `RequestError` if one is invalid."""
    title = read_required_line(arguments.raw("title"), "title", MAX_TITLE_CHARS)
    content = read_content(arguments)
    summary = read_line(arguments.raw("summary"), "summary", MAX_SUMMARY_CHARS)
    tags = read_tags(arguments)
    text_key = short_hash([content, summary, tags])
    return Draft("post", title, content, short_hash(title), text_key, summary, tags)


def compose_answer(site: str, question: Question, content: str) -> Draft:
    """Return the draft of an answer: the question with its link, a rule, and then the text to paste."""
    title = escape_inline(question.title)
    fields = {"question": f"{site}:{question.id}"}
    heading = f"**{title}**"
    if question.url:
        heading = f"[{title}]({escape_address(question.url)})"
        fields["question_url"] = question.url
    quoted_lines = f"{heading}\n\n{question.text}".rstrip().split("\n")
    quote = "\n".join(f"> {line}".rstrip() for line in quoted_lines)
    body = f"{quote}\n\n---\n\n{content}"
    subject_key = short_hash([site, question.id])
    return Draft("answer", question.title, body, subject_key, short_hash(content), fields=fields)


def compose_answer_without_question(site: str, question_id: str, content: str) -> Draft:
    """Return the copy of an answer that is kept if its question cannot be read.

    It has a key of its own, so that the full draft is still made once the forum is back.
    """
    draft = compose_answer(site, Question(question_id, f"Question {question_id}"), content)
    return replace(draft, subject_key=short_hash([site, question_id, "unread"]))
