"""Finding a forum's questions, answers and tags in a schema of the owner's own."""

from collections.abc import Iterator, Sequence

from sitehub_core.discovery.sql.proposal import BODY, TITLE, Candidate, QueryWriter, candidates
from sitehub_core.model.recognition import Fit
from sitehub_core.sources.sql.catalogue import FoundTable

_NOUNS = ("question", "topic", "thread", "discussion")
_REPLIES = ("answer", "reply", "post", "response", "comment")
"""Best first: where there are answers, comments are remarks on them."""
_QUESTION = f"{BODY} description detail"
_ACCEPTED = "accepted is_accepted is_best is_best_answer is_solution is_answer"
_SCORE = "score votes vote_count upvotes likes like_count likes_count"


def find_questions(tables: Sequence[FoundTable]) -> Iterator[Candidate]:
    for each in candidates(tables, _NOUNS):
        has_text = each.table.column(BODY) or _replies(tables, each.table)
        if each.fit == Fit.LIKELY and each.table.column(TITLE) and has_text:
            yield each


def _replies(tables: Sequence[FoundTable], questions: FoundTable) -> FoundTable | None:
    found = [
        table
        for table in tables
        if table.noun in _REPLIES and table.key and table.column(BODY) and table.reference_to(questions)
        if not {"draft", "private", "deleted"}.intersection(table.nouns)
    ]
    return min(found, key=lambda table: (_REPLIES.index(table.noun), len(table.name)), default=None)


async def propose_threads(writer: QueryWriter, questions: FoundTable) -> dict[str, str]:
    writer.is_forum = True
    await writer.public(questions, "t")  # Which rows are public is the first thing to ask.
    replies = _replies(writer.tables, questions)
    key, body = writer.name(questions.key, "t"), writer.column(questions, _QUESTION)
    queries = {"questions": "", "answers": "", "tags": ""}
    joins, where = "", []
    if replies:
        queries["answers"] = await _answers(writer, questions, replies, skip_first=not body)
    if replies and not body:  # The question's text is the thread's first post.
        body = writer.name(replies.column(BODY), "p")
        first = _first_post(writer, questions, replies, key)
        joins = f"JOIN {writer.name(replies.name)} p ON {writer.name(replies.key, 'p')} = {first}"
        where = await writer.public(replies, "p")
    columns = {
        "id": key,
        "title": writer.column(questions, TITLE),
        "body": body,
        "url": writer.link(questions),
        "category": writer.category(questions),
        **await writer.dates(questions),
    }
    queries["questions"] = await writer.select(questions, columns, joins=joins, where=where)
    if tags := await writer.tag_rows(questions):
        queries["tags"] = "SELECT {} AS question_id, {} AS name\n{}\n".format(*tags)
    return queries


async def _answers(writer: QueryWriter, questions: FoundTable, replies: FoundTable, skip_first: bool) -> str:
    key, question = writer.name(replies.key, "t"), writer.name(replies.reference_to(questions), "t")
    accepted = writer.column(replies, _ACCEPTED)
    if not accepted and (chosen := questions.column("accepted_answer_id best_answer_id best_reply_id")):
        accepted = f"{key} IN (SELECT {writer.name(chosen, 'q')} FROM {writer.name(questions.name)} q)"
    columns = {
        "id": key,
        "question_id": question,
        "body": writer.column(replies, BODY),
        "accepted": accepted,
        "score": writer.column(replies, _SCORE),
    }
    later = [f"{key} > {_first_post(writer, questions, replies, question)}"] if skip_first else []
    return await writer.select(replies, columns, where=later)


def _first_post(writer: QueryWriter, questions: FoundTable, replies: FoundTable, question: str) -> str:
    same = f"{writer.name(replies.reference_to(questions), 'f')} = {question}"
    return f"(SELECT MIN({writer.name(replies.key, 'f')}) FROM {writer.name(replies.name)} f WHERE {same})"
