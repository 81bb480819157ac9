"""Finding a forum's questions, answers and tags in a schema of the owner's own."""

from collections.abc import Iterator, Sequence

from sitehub_core.discovery.sql.columns import NO_ROW
from sitehub_core.discovery.sql.interview import Doubt
from sitehub_core.discovery.sql.proposal import (
    BODY,
    TITLE,
    Candidate,
    QueryWriter,
    candidates,
    holds_whole_threads,
)
from sitehub_core.discovery.sql.public_rows import Content
from sitehub_core.discovery.sql.references import Reference, References
from sitehub_core.model.recognition import Fit
from sitehub_core.sources.sql.catalogue import FoundTable
from sitehub_core.sources.sql.conditions import literal, spelling

_NOUNS = ("question", "topic", "thread", "discussion")
_REPLIES = ("answer", "reply", "post", "response", "comment")
"""Best first: where there are answers, comments are remarks on them."""
_QUESTION = f"{BODY} description detail"
_ACCEPTED = "accepted is_accepted is_best is_best_answer is_solution is_answer"
_CHOSEN_ANSWER = "accepted_answer_id best_answer_id best_reply_id best_answer_post_id selchildid"
_SCORE = "score votes net_votes vote_count upvotes likes like_count likes_count"
_TYPES = {"questions": ("q", "question"), "answers": ("a", "answer")}


def find_questions(tables: Sequence[FoundTable]) -> Iterator[Candidate]:
    references = References(tables)
    for each in candidates(tables, _NOUNS):
        table = each.table
        if not table.column(TITLE):
            continue
        if holds_whole_threads(table) and table.column(BODY):
            yield Candidate(table, Fit.LIKELY)
        elif each.fit == Fit.LIKELY and (table.column(BODY) or _replies(references, table)):
            yield each


async def propose_threads(writer: QueryWriter, questions: FoundTable) -> dict[str, str]:
    if holds_whole_threads(questions):
        queries = await _from_one_table(writer, questions)
    else:
        queries = await _from_two_tables(writer, questions)
    tags = await writer.tag_rows()
    queries["tags"] = (
        f"SELECT {tags.item_id} AS question_id, {tags.name} AS name\n{tags.rows}\n" if tags else ""
    )
    return queries


def _replies(references: References, questions: FoundTable) -> Reference | None:
    """The reference by which the table of answers names their questions."""

    def preference(reference: Reference) -> tuple[int, int]:
        return _REPLIES.index(reference.table.noun), len(reference.table.name)

    found = [reference for reference in references.to(questions) if _holds_replies(reference.table)]
    return min(found, key=preference, default=None)


def _holds_replies(table: FoundTable) -> bool:
    is_for_visitors = {"draft", "private", "deleted"}.isdisjoint(table.nouns)
    return table.noun in _REPLIES and is_for_visitors and bool(table.key and table.column(BODY))


async def _from_two_tables(writer: QueryWriter, questions: FoundTable) -> dict[str, str]:
    thread = _replies(writer.references, questions)
    answers = thread.table if thread else None
    await writer.examine(Content(questions, answers, is_forum=True), asks_for_zone=True)
    name = writer.reader.name
    body = writer.column(questions, _QUESTION)
    if thread is None:
        return {"questions": await _questions(writer, questions, body), "answers": ""}

    replies = thread.table
    key = name(replies, replies.key)
    writer.body_format = await _body_format(writer, replies)
    readable = await _without_passwords(writer, replies)
    later = list(readable)
    joins = ""
    where = []
    if not body:  # The question's text is the thread's first post.
        body = writer.column(replies, BODY)
        first = _first_post(writer, thread, name(questions, thread.target_column))
        joins = f"JOIN {name(replies)} ON {key} = {first}"
        where = [*writer.public(replies), *readable]
        later.append(f"{key} > {_first_post(writer, thread, name(replies, thread.column))}")
    later += writer.public_replies()
    return {
        "questions": await _questions(writer, questions, body, joins=joins, where=where),
        "answers": _answers(writer, questions, replies, thread.column, later),
    }


async def _from_one_table(writer: QueryWriter, posts: FoundTable) -> dict[str, str]:
    kind = posts.column("type type_id") or ""
    parent = posts.column("parent_id") or ""
    is_question = await _is_of_type(writer, posts, kind, "questions")
    is_answer = await _is_of_type(writer, posts, kind, "answers")
    await writer.examine(Content(posts, is_forum=True, settled_columns=(kind, parent)), asks_for_zone=True)
    name = writer.reader.name
    public = " AND ".join([*writer.public(posts), is_question])
    under_public = (
        f"{name(posts, parent)} IN (SELECT {name(posts, posts.key)} FROM {name(posts)} WHERE {public})"
    )
    return {
        "questions": await _questions(writer, posts, writer.column(posts, BODY), where=[is_question]),
        "answers": _answers(writer, posts, posts, parent, [is_answer, under_public]),
    }


async def _is_of_type(writer: QueryWriter, posts: FoundTable, column: str, wanted: str) -> str:
    """The condition that picks the public questions, or answers, from a table of both."""
    flag = await writer.reader.flag(posts, column)
    for question, answer in zip(_TYPES["questions"], _TYPES["answers"], strict=True):
        for value in flag.values:
            if spelling(value) == question:
                answer_value = answer.upper() if value.isupper() else answer
                answers = [each for each in flag.values if spelling(each) == answer] or [answer_value]
                return flag.is_among([value] if wanted == "questions" else answers)
    subject = f"{posts.name}.{column}"
    options = [f"{subject} = {literal(value)}" for value in flag.values]
    doubt = Doubt(
        subject, f"Which values of `{subject}` mark {wanted} that anyone may read?", [*options, "none"]
    )
    chosen = [flag.values[place] for place in writer.interview.choose(doubt) if place < len(options)]
    return flag.is_among(chosen) if chosen else NO_ROW


async def _questions(
    writer: QueryWriter,
    questions: FoundTable,
    body: str | None,
    *,
    joins: str = "",
    where: Sequence[str] = (),
) -> str:
    columns = {
        "id": writer.reader.name(questions, questions.key),
        "title": writer.column(questions, TITLE),
        "body": body,
        "url": writer.link(questions),
        "category": await writer.category(questions),
        **await writer.dates(questions),
        "tags": None if await writer.tag_rows() else await writer.tag_column(questions),
    }
    return writer.select(questions, columns, joins=joins, where=where)


def _answers(
    writer: QueryWriter, questions: FoundTable, replies: FoundTable, question_id: str, where: Sequence[str]
) -> str:
    name = writer.reader.name
    key = name(replies, replies.key)
    accepted = writer.column(replies, _ACCEPTED)
    if not accepted and (chosen := writer.column(questions, _CHOSEN_ANSWER)):
        accepted = f"{key} IN (SELECT {chosen} FROM {name(questions)})"
    columns = {
        "id": key,
        "question_id": name(replies, question_id),
        "body": writer.column(replies, BODY),
        "accepted": accepted,
        "score": writer.column(replies, _SCORE),
    }
    return writer.select(replies, columns, where=where)


async def _body_format(writer: QueryWriter, replies: FoundTable) -> str:
    """The format of a forum that is built like Discuz! or Flarum. Empty for any other."""
    if replies.column("bbcodeoff"):
        return "bbcode"
    body = await writer.reader.column(replies, replies.column(BODY) or "")
    text = writer.reader.dialect().text(body)
    is_xml = f"{text} LIKE '<r>%</r>' OR {text} LIKE '<t>%</t>'"
    if await writer.reader.has_row(replies, is_xml):
        return "flarum"
    return ""


async def _without_passwords(writer: QueryWriter, replies: FoundTable) -> list[str]:
    """In Discuz! and its like, `[password]` anywhere in a post locks all of it."""
    body = await writer.reader.column(replies, replies.column(BODY) or "")
    is_locked = f"LOWER({writer.reader.dialect().text(body)}) LIKE '%[/password]%'"
    if replies.column("bbcodeoff") or await writer.reader.has_row(replies, is_locked):
        return [f"({is_locked}) IS NOT TRUE"]
    return []


def _first_post(writer: QueryWriter, thread: Reference, question_id: str) -> str:
    quoted = writer.reader.dialect.quoted
    posts = thread.table
    same_thread = f"earlier.{quoted(thread.column)} = {question_id}"
    return f"(SELECT MIN(earlier.{quoted(posts.key or '')}) FROM {quoted(posts.name)} earlier WHERE {same_thread})"
