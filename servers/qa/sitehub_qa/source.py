"""The settings and source of a Q&A site: which tables it reads, and how their rows become one thread."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from sitehub_core.content.rules import Rules
from sitehub_core.drafts.settings import DraftingSiteSettings
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.model.settings import Table
from sitehub_core.model.source import QUESTION_TYPE
from sitehub_core.sources.sql import Row, RowsByTable, Select, SqlSettings, SqlSource, TableSpec
from sitehub_qa.thread import ForumAnswer, join_thread


class QaQueries(Table):
    """The owner's SELECT for each table of a Q&A site. Where one is left out, the default table is read."""

    questions: Select | None = Field(
        default=None,
        pattern=r"\S",
        description="A SELECT that yields the columns of `questions`, for public ones only.",
    )
    answers: Select | None = Field(
        default=None, description="The same for `answers`. Empty if the site has none."
    )
    tags: Select | None = Field(default=None, description="The same for `tags`. Empty if the site has none.")


class QaSettings(SqlSettings, DraftingSiteSettings):
    """The settings of a Q&A site or forum that is read from a database."""

    package = "sitehub_qa"

    query: QaQueries = Field(
        default_factory=QaQueries, description="A SELECT for each of `questions`, `answers` and `tags`."
    )

    @property
    def queries(self) -> Mapping[str, str]:
        """The SELECTs that the owner gave in the `query` setting, by table name."""
        return self.query.model_dump(exclude_none=True)

    @property
    def application_rules(self) -> Rules:
        """The forum application's rules for which parts of a post visitors see, changed to keep `<script>` as text.

        In a forum post, a `<script>` is taken to be code that the author pasted.
        """
        return replace(super().application_rules, scripts_are_text=True)


class QaSource(SqlSource[QaSettings]):
    """Reads each question, with its answers, from a forum's database."""

    settings_class = QaSettings
    default_name = "社区问答"
    content_type = QUESTION_TYPE
    draft_kind = "answer"
    type_words = ("问答", "帖子", "问题", "回答")
    table_specs = (
        TableSpec(
            "questions",
            key="id",
            required=("id", "title", "body"),
            optional=("url", "updated_at", "published_at", "category", "tags"),
            body="body",
            searched=("title", "body"),
            tag_lists=("tags",),
            tag_names=("category",),
            preset_columns=("treatment",),
        ),
        TableSpec(
            "answers",
            key="question_id",
            required=("id", "question_id", "body"),
            optional=("accepted", "score"),
            body="body",
            searched=("body",),
            preset_columns=("treatment",),
        ),
        TableSpec("tags", key="question_id", required=("question_id", "name"), tag_names=("name",)),
    )

    def to_item(self, item_id: str, row: Row, parts: RowsByTable) -> Item:
        """Build one item from a question's row and the rows of its answers and tags."""
        url = row.url("url")
        answers = [_read_answer(answer_row, url) for answer_row in parts.get("answers", ())]
        content, sections = join_thread(row.markdown("body", url), answers)

        tags = set(row.labels("tags"))
        tags.update(tag.name("name") for tag in parts.get("tags", ()))
        tags.discard("")
        category = row.name("category")
        categories = (category,) if category else ()

        extra = {"answers": len(answers)}
        if any(answer.accepted for answer in answers):
            extra["accepted"] = True
        site_has_answers = "answers" in parts
        return Item(
            id=item_id,
            title=row.line("title"),
            content=content,
            url=url,
            updated_at=row.date("updated_at"),
            tags=tuple(sorted(tags)),
            categories=categories,
            extra=extra,
            sections=sections,
            unanswered=site_has_answers and not answers,
            published_at=row.date("published_at"),
        )

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Find the forums in a database that `add` was given: known applications, and tables of questions."""
        from sitehub_core.discovery.sql.recognition import recognise_database
        from sitehub_qa.proposal import find_questions, propose_threads

        return await recognise_database(
            origin, cls.settings_class.package, "a forum", find_questions, propose_threads
        )


def _read_answer(row: Row, page_url: str | None) -> ForumAnswer:
    return ForumAnswer(
        id=row.line("id"),
        text=row.markdown("body", page_url),
        accepted=row.boolean("accepted"),
        score=row.number("score"),
    )
