"""Proposing a query as `add` does, with an owner who answers from a script."""

from dataclasses import dataclass, field

from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Origin
from tests.sql.sites import engine_of, load_all
from tests.support.sources import versions_of

UNRELATED = "nothing to do"


@dataclass
class ScriptedOwner:
    """Takes the first answer whose key is in the question, and chooses the options that hold one of its texts."""

    answers: dict = field(default_factory=dict)
    zone: str = ""
    shown: list = field(default_factory=list)

    def choose(self, question, options, *, several=False):
        self.shown += [question, *options]
        for key, texts in self.answers.items():
            if key in question:
                wanted = [texts] if isinstance(texts, str) else texts
                places = [place for place, option in enumerate(options) if any(t in option for t in wanted)]
                assert places, (question, options)
                return places
        raise HubError(f"this needs an answer. {question} ({'; '.join(options)})")

    def ask(self, question):
        self.shown.append(question)
        return self.zone if "time zone" in question else ""

    def warn(self, warning):
        pass


@dataclass
class Proposed:
    settings: dict
    source: object
    origin: Origin
    owner: ScriptedOwner

    async def items(self):
        return {item.id: item for item in await load_all(self.source)}

    async def ids(self):
        return set(await versions_of(self.source))


async def propose(connect, kind, database, answers=None, *, zone=""):
    """The best proposal, whether or not a preset fits too."""
    origin = Origin(dsn=database.reader_dsn)
    matches = [match for match in await kind.recognise(origin) if callable(match.settings)]
    owner = ScriptedOwner(answers or {}, zone)
    made = await max(matches, key=lambda match: match.fit).settings(owner)
    settings = {key: value for key, value in made.items() if value and key != "dsn"}
    return Proposed(settings, connect(kind, database, **settings), origin, owner)


def create(database, statements):
    """Run statements that are written for every engine. Double quotes quote a name."""
    engine = engine_of(database)
    statements = statements.replace("<id>", "id INTEGER PRIMARY KEY")
    statements = statements.replace("<time>", "TIMESTAMP" if engine == "postgresql" else "DATETIME")
    database.script(statements.replace('"', "`") if engine == "mysql" else statements)
