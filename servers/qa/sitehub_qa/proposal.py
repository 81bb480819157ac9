"""Find a forum's questions, answers and tags in a database of no known application, and propose queries for them."""

from collections.abc import Iterator, Sequence
from typing import Literal

from sitehub_core.discovery.sql.column_conditions import ALWAYS_FALSE
from sitehub_core.discovery.sql.interview import OwnerQuestion
from sitehub_core.discovery.sql.item_tables import (
    BODY_COLUMNS,
    TITLE_COLUMNS,
    ItemTable,
    find_item_tables,
    holds_questions_and_answers,
)
from sitehub_core.discovery.sql.public_rows import ContentTables
from sitehub_core.discovery.sql.query_writer import QueryWriter
from sitehub_core.discovery.sql.references import Reference, References
from sitehub_core.model.recognition import Fit
from sitehub_core.sources.sql.catalogue import TableInfo
from sitehub_core.sources.sql.conditions import literal, normalise_value

_QUESTION_NOUNS = ("question", "topic", "thread", "discussion")
# Best first: in a forum that has answers, comments are only remarks on the answers.
_ANSWER_NOUNS = ("answer", "reply", "post", "response", "comment")
_PRIVATE_TABLE_WORDS = frozenset({"draft", "private", "deleted"})

# The usual names of a column, best first, in the form that `TableInfo.column` takes.
_QUESTION_BODY_COLUMNS = f"{BODY_COLUMNS} description detail"
_IS_ACCEPTED_COLUMNS = "accepted is_accepted is_best is_best_answer is_solution is_answer"
_ACCEPTED_ID_COLUMNS = "accepted_answer_id best_answer_id best_reply_id best_answer_post_id selchildid"
_SCORE_COLUMNS = "score votes net_votes vote_count upvotes likes like_count likes_count"
_DISCUZ_COLUMN = "bbcodeoff"  # Marks a table of posts as that of Discuz! or of a forum built like it.

# The usual values of a type column, in a table of both: a question's type, and then an answer's.
_POST_TYPE_PAIRS = (("q", "a"), ("question", "answer"))


def find_questions(tables: Sequence[TableInfo]) -> Iterator[ItemTable]:
    """Yield the tables that could hold a forum's questions or threads."""
    references = References(tables)
    for candidate in find_item_tables(tables, _QUESTION_NOUNS):
        table = candidate.table
        if not table.column(TITLE_COLUMNS):
            continue
        has_body = bool(table.column(BODY_COLUMNS))
        if has_body and holds_questions_and_answers(table):
            yield ItemTable(table, Fit.LIKELY)
        elif candidate.fit == Fit.LIKELY and (has_body or _find_thread_key(references, table)):
            yield candidate


async def propose_threads(writer: QueryWriter, questions: TableInfo) -> dict[str, str]:
    """Write the SELECTs that read a forum's public `questions`, `answers` and `tags`, and return them by those names.

    A SELECT is empty if the forum has no table for it.
    """
    if holds_questions_and_answers(questions):
        queries = await _propose_for_one_table(writer, questions)
    else:
        queries = await _propose_for_two_tables(writer, questions)

    queries["tags"] = ""
    tags = await writer.find_tag_query()
    if tags:
        columns = f"{tags.item_id_sql} AS question_id, {tags.name_sql} AS name"
        queries["tags"] = f"SELECT {columns}\n{tags.from_clause}\n"
    return queries


def _find_thread_key(references: References, questions: TableInfo) -> Reference | None:
    """Find a forum's table of answers, and return its foreign key to the table of questions."""

    def preference(reference: Reference) -> tuple[int, int]:
        return _ANSWER_NOUNS.index(reference.table.noun), len(reference.table.name)

    candidates = [
        reference for reference in references.to_table(questions) if _holds_answers(reference.table)
    ]
    return min(candidates, key=preference, default=None)


def _holds_answers(table: TableInfo) -> bool:
    """Return whether a table is named like a forum's public answers, and has a key and a text."""
    has_answer_name = table.noun in _ANSWER_NOUNS and _PRIVATE_TABLE_WORDS.isdisjoint(table.nouns)
    return has_answer_name and bool(table.key and table.column(BODY_COLUMNS))


async def _propose_for_two_tables(writer: QueryWriter, questions: TableInfo) -> dict[str, str]:
    """Write the SELECTs of questions and of answers, for a forum that keeps them in separate tables."""
    thread_key = _find_thread_key(writer.references, questions)
    answers = thread_key.table if thread_key else None
    await writer.analyse(ContentTables(questions, answers, is_forum=True), always_ask_zone=True)
    question_body = writer.column_sql(questions, _QUESTION_BODY_COLUMNS)
    if thread_key is None:
        return {"questions": await _select_questions(writer, questions, question_body), "answers": ""}

    posts = thread_key.table
    writer.body_format = await _detect_body_format(writer, posts)
    has_no_password = await _exclude_password_posts(writer, posts)
    answer_conditions = list(has_no_password)
    question_conditions = []
    joins = ""
    if not question_body:
        # The question's text is the thread's first post, and the answers are the later posts.
        question_body = writer.column_sql(posts, BODY_COLUMNS)
        post_id = writer.key_sql(posts)
        thread_id = writer.reader.sql_name(questions, thread_key.target_column)
        first_post_id = _first_post_id_sql(writer, thread_key, thread_id)
        joins = f"JOIN {writer.reader.sql_name(posts)} ON {post_id} = {first_post_id}"
        question_conditions = [*writer.public_conditions(posts), *has_no_password]

        own_thread_id = writer.reader.sql_name(posts, thread_key.column)
        answer_conditions.append(f"{post_id} > {_first_post_id_sql(writer, thread_key, own_thread_id)}")
    answer_conditions += writer.reply_conditions()

    return {
        "questions": await _select_questions(
            writer, questions, question_body, joins=joins, where=question_conditions
        ),
        "answers": _select_answers(writer, questions, posts, thread_key.column, answer_conditions),
    }


async def _propose_for_one_table(writer: QueryWriter, posts: TableInfo) -> dict[str, str]:
    """Write the SELECTs of questions and of answers, for a forum that keeps both in the table `posts`."""
    type_column = posts.column("type type_id") or ""
    parent_column = posts.column("parent_id") or ""
    is_question = await _post_type_condition(writer, posts, type_column, "questions")
    is_answer = await _post_type_condition(writer, posts, type_column, "answers")
    content = ContentTables(posts, is_forum=True, ignored_columns=(type_column, parent_column))
    await writer.analyse(content, always_ask_zone=True)

    is_public_question = " AND ".join([*writer.public_conditions(posts), is_question])
    public_question_ids = (
        f"SELECT {writer.key_sql(posts)} FROM {writer.reader.sql_name(posts)} WHERE {is_public_question}"
    )
    has_public_question = f"{writer.reader.sql_name(posts, parent_column)} IN ({public_question_ids})"
    body = writer.column_sql(posts, BODY_COLUMNS)
    return {
        "questions": await _select_questions(writer, posts, body, where=[is_question]),
        "answers": _select_answers(writer, posts, posts, parent_column, [is_answer, has_public_question]),
    }


async def _post_type_condition(
    writer: QueryWriter, posts: TableInfo, type_column: str, wanted: Literal["questions", "answers"]
) -> str:
    """Write an SQL condition that selects the `wanted` public posts from a table of both questions and answers.

    The condition tests `type_column`. If that column does not hold well-known values, such as `Q` and `A`, the site's
    owner is asked which values to select.
    """
    flag = await writer.reader.read_flag(posts, type_column)
    for question_type, answer_type in _POST_TYPE_PAIRS:
        question_values = [value for value in flag.values if normalise_value(value) == question_type]
        if not question_values:
            continue
        question_value = question_values[0]
        if wanted == "questions":
            return flag.is_among([question_value])
        answer_values = [value for value in flag.values if normalise_value(value) == answer_type]
        # With no answer yet, assume that answers' type will be in the same letter case as questions' type.
        expected_value = answer_type.upper() if question_value.isupper() else answer_type
        return flag.is_among(answer_values or [expected_value])

    subject = f"{posts.name}.{type_column}"
    text = f"Which values of `{subject}` mark {wanted} that anyone may read?"
    value_options = [f"{subject} = {literal(value)}" for value in flag.values]
    indexes = writer.interview.choose(OwnerQuestion(subject, text, [*value_options, "none"]))
    chosen_values = [flag.values[index] for index in indexes if index < len(value_options)]
    if not chosen_values:
        return ALWAYS_FALSE
    return flag.is_among(chosen_values)


async def _select_questions(
    writer: QueryWriter,
    questions: TableInfo,
    body_sql: str | None,
    *,
    joins: str = "",
    where: Sequence[str] = (),
) -> str:
    """Write the SELECT that reads a forum's public questions."""
    columns = {
        "id": writer.key_sql(questions),
        "title": writer.column_sql(questions, TITLE_COLUMNS),
        "body": body_sql,
        "url": writer.url_sql(questions),
        "category": await writer.category_sql(questions),
        **await writer.date_columns(questions),
    }
    # Tags in a table of their own are read by a separate SELECT.
    if not await writer.find_tag_query():
        columns["tags"] = await writer.tag_column_sql(questions)
    return writer.write_select(questions, columns, joins=joins, where=where)


def _select_answers(
    writer: QueryWriter,
    questions: TableInfo,
    answers: TableInfo,
    question_id_column: str,
    where: Sequence[str],
) -> str:
    """Write the SELECT that reads a forum's public answers."""
    answer_id = writer.key_sql(answers)
    is_accepted = writer.column_sql(answers, _IS_ACCEPTED_COLUMNS)
    accepted_id = writer.column_sql(questions, _ACCEPTED_ID_COLUMNS)
    if not is_accepted and accepted_id:
        is_accepted = f"{answer_id} IN (SELECT {accepted_id} FROM {writer.reader.sql_name(questions)})"
    columns = {
        "id": answer_id,
        "question_id": writer.reader.sql_name(answers, question_id_column),
        "body": writer.column_sql(answers, BODY_COLUMNS),
        "accepted": is_accepted,
        "score": writer.column_sql(answers, _SCORE_COLUMNS),
    }
    return writer.write_select(answers, columns, where=where)


async def _detect_body_format(writer: QueryWriter, posts: TableInfo) -> str:
    """Return the markup of a forum's posts: "bbcode" if stored as in Discuz!, "flarum" if as in Flarum, else ""."""
    if posts.column(_DISCUZ_COLUMN):
        return "bbcode"
    body = await _body_as_text_sql(writer, posts)
    is_flarum_xml = f"{body} LIKE '<r>%</r>' OR {body} LIKE '<t>%</t>'"
    if await writer.reader.has_row(posts, is_flarum_xml):
        return "flarum"
    return ""


async def _exclude_password_posts(writer: QueryWriter, posts: TableInfo) -> list[str]:
    """Return an SQL condition that leaves out forum posts with a `[password]` tag, or `[]` if none is needed.

    In Discuz! and similar forums, that tag anywhere in a post locks the whole post.
    """
    body = await _body_as_text_sql(writer, posts)
    has_password = f"LOWER({body}) LIKE '%[/password]%'"
    if posts.column(_DISCUZ_COLUMN) or await writer.reader.has_row(posts, has_password):
        return [f"({has_password}) IS NOT TRUE"]
    return []


async def _body_as_text_sql(writer: QueryWriter, posts: TableInfo) -> str:
    """Write the SQL for a post's body as text, whatever the column's type, so that LIKE can search it."""
    body = await writer.reader.read_column(posts, posts.column(BODY_COLUMNS) or "")
    return writer.reader.dialect().text(body)


def _first_post_id_sql(writer: QueryWriter, thread_key: Reference, thread_id_sql: str) -> str:
    """Write a subquery for the id of the first post in the forum thread whose id is `thread_id_sql`."""
    quote = writer.reader.dialect.quoted
    posts = thread_key.table
    post_id = f"earlier.{quote(posts.key or '')}"
    is_in_thread = f"earlier.{quote(thread_key.column)} = {thread_id_sql}"
    return f"(SELECT MIN({post_id}) FROM {quote(posts.name)} earlier WHERE {is_in_thread})"
