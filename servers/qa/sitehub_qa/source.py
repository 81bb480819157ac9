"""What is true of a Q&A site alone: its three tables, and how their rows become one thread."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from sitehub_core.content.rules import Rules
from sitehub_core.discovery.sql.recognition import recognise_database
from sitehub_core.model.items import Item
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.model.settings import Table
from sitehub_core.sources.sql import Row, RowsByTable, Select, SqlSettings, SqlSource, TableSpec
from sitehub_qa.proposal import find_questions, propose_threads
from sitehub_qa.thread import ForumAnswer, join_thread


class QaQueries(Table):
    """The owner's SELECT for each table. One that is left out reads the default table."""

    questions: Select | None = Field(
        default=None,
        pattern=r"\S",
        description="A SELECT that yields the columns of `questions`, for public ones only.",
    )
    answers: Select | None = Field(
        default=None, description="The same for `answers`. Empty if the site has none."
    )
    tags: Select | None = Field(default=None, description="The same for `tags`. Empty if the site has none.")


class QaSettings(SqlSettings):
    """The settings of a Q&A site."""

    package = "sitehub_qa"

    query: QaQueries = Field(
        default_factory=QaQueries, description="A SELECT for each of `questions`, `answers` and `tags`."
    )

    @property
    def queries(self) -> Mapping[str, str]:
        return self.query.model_dump(exclude_none=True)

    @property
    def application_rules(self) -> Rules:
        return replace(super().application_rules, scripts_are_text=True)


class QaSource(SqlSource[QaSettings]):
    """Reads each question, with its answers, from a forum's database."""

    settings_class = QaSettings
    default_name = "社区问答"
    content_type = "qa"
    type_words = ("问答", "帖子", "问题", "回答")
    shapes = (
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
        url = row.url("url")
        answers = [
            ForumAnswer(
                each.line("id"), each.markdown("body", url), each.flag("accepted"), each.number("score")
            )
            for each in parts.get("answers", ())
        ]
        content, sections = join_thread(row.markdown("body", url), answers)
        category = row.name("category")
        tags = {*row.labels("tags"), *(tag.name("name") for tag in parts.get("tags", ()))}
        accepted = {"accepted": True} if any(answer.accepted for answer in answers) else {}
        return Item(
            id=item_id,
            title=row.line("title"),
            content=content,
            url=url,
            updated_at=row.date("updated_at"),
            tags=tuple(sorted(tags - {""})),
            categories=(category,) if category else (),
            extra={"answers": len(answers), **accepted},
            sections=sections,
            unanswered="answers" in parts and not answers,
            published_at=row.date("published_at"),
        )

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        return await recognise_database(
            origin, cls.settings_class.package, "a forum", find_questions, propose_threads
        )
