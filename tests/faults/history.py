"""A random history of one site and two gateways on one data_dir, with every reply held against the model.

A seed fixes the steps. What the processes do between the steps is up to the machine, so no check depends on time.
"""

import random
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count

import psutil

from tests.faults.gateways import Gateway
from tests.faults.model import GROUP_SIZE, GROUPS, NUMBERS, Model, ViolationError, edition_in, text_of
from tests.faults.watching import WORKER
from tests.support.hub import write_config
from tests.support.processes import descendants, suspend, wait_for_end

_BUSY = NUMBERS[:5]
"""Most steps touch these, so that one item meets many of them."""
_TIMEOUT_S, _LOOK_FOR_WORKER_S, _HEAL_WITHIN_S = 1.5, 5, 90
_DENIED = ("does not let this account read", "may not use it")


@dataclass(frozen=True)
class Setup:
    seed: int
    source: str
    transport: str = "memory"
    has_redis: bool = False
    refresh_s: float = 0
    steps: int = 40

    def __str__(self):
        return f"{self.seed}-{self.source}-{self.transport}{'-redis' * self.has_redis}"


class History:
    def __init__(self, setup, installation, site, redis, folder):
        self._setup, self._installation, self._site, self._redis = setup, installation, site, redis
        self._random, self._model, self._log = random.Random(setup.seed), Model(), []
        self._editions, self._days = count(1), count()
        self._numbers = {site.id(number): number for number in NUMBERS}
        self._faults = {}
        self._is_built = False
        table = site.table(transport=setup.transport, refresh_s=setup.refresh_s, timeout_s=_TIMEOUT_S)
        self._config = write_config(folder, {"site": table}, **({"redis_url": redis.url} if redis else {}))

    def run(self):
        steps = self._steps()
        self._publish(dict.fromkeys(NUMBERS, 0))
        with ExitStack() as stack:
            self._gateways = [Gateway(self._installation, self._config) for _ in range(2)]
            for gateway in self._gateways:
                stack.callback(gateway.kill)
            stack.callback(self.heal)
            try:
                self._take(self._random.choice([self.flicker_during_a_build, self.cut_a_build_short]))
                for step in self._random.choices(list(steps), list(steps.values()), k=self._setup.steps):
                    self._take(step)
                self._take(self.settle)
            except AssertionError as error:
                error.add_note("\n".join([f"{self._setup}:", *self._log[-60:]]))
                raise

    def _steps(self):
        """Each with its weight."""
        return {
            self.edit: 4,
            self.revert: 3,
            self.withdraw: 4,
            self.search: 4,
            self.read: 4,
            self.read_then_withdraw: 4,
            self.churn: 2,
            self.settle: 3,
            self.lose_the_source: 3,
            self.heal: 2,
            self.flicker_during_a_build: 1,
            self.cut_a_build_short: 1,
            self.kill_a_gateway: 0.5,
            self.run_index: 0.5,
            self.revoke: 1.5 * (self._setup.source in ("mysql", "postgres")),
            self.lose_redis: 1 * self._setup.has_redis,
            self.lose_a_child: 1.5 * (self._setup.transport == "stdio"),
        }

    def _take(self, step):
        self._log.append(step.__name__)
        step()

    # What the owner does.

    def edit(self):
        self._publish({self._number(): next(self._editions)})

    def revert(self):
        number = self._number()
        self._publish({number: self._random.choice(sorted(self._model.ever[number]))})

    def withdraw(self, number=None):
        number = self._number() if number is None else number
        remove = self._random.choice([self._site.delete, self._site.unpublish])
        if number in self._model.public:
            self._end("source")
            remove(number)
            self._model.withdraw(number)
            self._log.append(f"  {remove.__name__} {number}")

    def read_then_withdraw(self):
        """So that every copy holds the item when it goes."""
        number = self._number(_BUSY)
        self._publish({number: next(self._editions)})
        for gateway in self._random.sample(self._gateways, 2):
            self._read(gateway, number)
            self._search(gateway, 0)
        self.withdraw(number)
        if self._random.random() < 0.5:
            self._read(self._gateway(), number)
        else:
            self._search(self._gateway(), 0, past_the_cache=True)

    def churn(self):
        """Changes that land while both gateways check the source."""
        for _ in range(6):
            self._gateway().begin("search_content", **self._arguments(0, past_the_cache=True))
            time.sleep(self._random.random() / 50)
            self._random.choice([self.edit, self.revert, self.withdraw])()

    def flicker_during_a_build(self):
        """Items change after they were listed, and change back after they were read."""
        workers = self._paused_build()
        before = {number: self._model.public[number] for number in self._random.sample(NUMBERS, 4)}
        for number in before:
            self._publish({number: next(self._editions)})
            if self._random.random() < 0.5:
                self.withdraw(number)
        _signal(workers, "resume")
        wait_for_end(workers)
        self._publish(before)
        self.settle()

    # What goes wrong.

    def cut_a_build_short(self):
        workers = self._paused_build()
        self.withdraw(number := self._number(_BUSY))
        self._read(self._gateway(), number)
        _signal(workers, "resume")
        time.sleep(self._random.random())
        end = self._random.choice([self.lose_the_source, self.kill_a_gateway, None])
        self._take(end) if end else _signal(workers, "kill")
        self._look_everywhere()

    def kill_a_gateway(self):
        gateway = self._gateway()
        gateway.kill()
        gateway.start()

    def lose_the_source(self):
        self._begin("source", self._site.away)
        self._look_everywhere()

    def revoke(self):
        self._end("source")
        self._begin("access", self._revoked)
        self._read(self._gateway(), self._number(_BUSY))
        self._look_everywhere()
        if self._random.random() < 0.5:
            self._take(self.lose_the_source)
        self._end("source", "access")

    def lose_redis(self):
        self._begin("redis", self._random.choice([self._redis.frozen, self._redis.stopped]))

    def lose_a_child(self):
        gateway, name = self._gateway(), self._random.choice(["kill", "suspend"])
        children = gateway.processes()
        _signal(children, name)
        self._look(gateway)
        _signal(children, "resume")

    def run_index(self):
        options = self._random.choice([(), ("--rebuild",)])
        done = self._installation.run("index", "--config", self._config, *options, cwd=self._config.parent)
        assert "Traceback" not in done.stderr, done.stderr

    def heal(self):
        self._end("source", "access", "redis")

    # What callers see.

    def search(self):
        self._search(self._gateway(), self._number() // GROUP_SIZE, self._random.random() < 0.5)

    def read(self):
        self._read(self._gateway(), self._number())

    def settle(self):
        """Once the source is quiet, both gateways equal it."""
        self.heal()
        time.sleep(self._setup.refresh_s)
        until = time.monotonic() + _HEAL_WITHIN_S
        for gateway in self._gateways:
            for group in range(len(GROUPS)):
                while not (self._has_index(gateway) and self._search(gateway, group, True, is_quiet=True)):
                    if time.monotonic() > until:
                        raise ViolationError("the source is quiet, and the hub does not recover")
                    time.sleep(0.1)

    def _has_index(self, gateway):
        """Until then, a database is searched directly."""
        self._is_built = self._is_built or gateway.health("site") == "ok"
        return self._is_built

    def _look_everywhere(self):
        for gateway in self._random.sample(self._gateways, 2):
            self._look(gateway)

    def _look(self, gateway):
        looks = [lambda: self._search(gateway, 0)]
        looks += [lambda number=number: self._read(gateway, number) for number in _BUSY]
        for look in self._random.sample(looks, len(looks)):
            look()

    def _search(self, gateway, group, past_the_cache=False, is_quiet=False):
        """Whether the reply claimed to be up to date."""
        reply = self._call(gateway, "search_content", **self._arguments(group, past_the_cache))
        if isinstance(reply, str):
            return False
        numbers = NUMBERS[group * GROUP_SIZE :][:GROUP_SIZE]
        found = [(self._numbers[result["id"]], result["summary"]) for result in reply["results"]]
        editions = {number: edition_in(summary, number) for number, summary in found}
        self._log[-1] += f" {editions}"
        if len(editions) != len(found):
            raise ViolationError("an item was served twice")
        self._model.served(editions)
        is_checked = (is_quiet or not self._setup.refresh_s) and (past_the_cache or not self._redis)
        if is_checked and "errors" not in reply:
            self._model.current(editions, numbers)
            self._model.shown_gone(numbers if self._is_built else ())
        return "errors" not in reply

    def _read(self, gateway, number):
        reply = self._call(gateway, "get_content", item_id=self._site.id(number), site="site")
        if isinstance(reply, dict):
            editions = {number: edition_in(reply["content"], number)}
            self._model.served(editions)
            if "errors" not in reply:
                self._model.current(editions, [number])
        elif "not found;" in reply:
            self._model.current({}, [number])
            self._model.shown_gone([number])

    def _call(self, gateway, tool, **arguments):
        reply = gateway.call(tool, **arguments)
        problem = reply if isinstance(reply, str) else str(reply.get("errors", ""))
        self._log.append(f"  gateway {self._gateways.index(gateway)} {tool} {arguments}: {problem}")
        self._model.is_seen_revoked |= self._model.is_revoked and any(words in problem for words in _DENIED)
        return reply

    def _arguments(self, group, past_the_cache):
        """A `since` that was never asked for, and leaves nothing out, is in no cache."""
        unique = {"since": str(date(1990, 1, 1) + timedelta(next(self._days)))} if past_the_cache else {}
        return {"site": "site", "keyword": GROUPS[group], "limit": GROUP_SIZE, **unique}

    def _number(self, among=None):
        return self._random.choice(among or self._random.choice([_BUSY, _BUSY, _BUSY, NUMBERS]))

    def _gateway(self):
        return self._random.choice(self._gateways)

    def _publish(self, editions):
        self._end("source")
        self._site.put_all({number: text_of(number, edition) for number, edition in editions.items()})
        for number, edition in editions.items():
            self._model.publish(number, edition)
        self._log.append(f"  publish {editions if len(editions) < GROUP_SIZE else 'all'}")

    def _paused_build(self):
        """Changes every item, and pauses the process that indexes them. It is too quick to catch, at times."""
        self.heal()
        self._publish(dict.fromkeys(NUMBERS, next(self._editions)))
        time.sleep(self._setup.refresh_s)
        self._gateway().begin("search_content", **self._arguments(0, past_the_cache=True))
        until = time.monotonic() + _LOOK_FOR_WORKER_S
        while not (workers := descendants(WORKER)) and time.monotonic() < until:
            time.sleep(0.02)
        _signal(workers, "suspend")
        return workers

    @contextmanager
    def _revoked(self):
        with self._site.revoked():
            self._model.grant(False)
            yield
        self._model.grant(True)

    def _begin(self, name, fault):
        if name not in self._faults:
            self._faults[name] = ExitStack()
            self._faults[name].enter_context(fault())

    def _end(self, *names):
        for name in names:
            if name in self._faults:
                self._faults.pop(name).close()
                self._log.append(f"  {name} is back")


def _signal(processes, name):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            suspend(process) if name == "suspend" else getattr(process, name)()
