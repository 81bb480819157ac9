import sys

import pytest

from benchmarks.measuring import connect, server_parameters
from benchmarks.soak_gateway import TASKS_URI
from tests.faults.sites import Pages
from tests.support.hub import Caller, write_config

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_the_soaks_gateway_searches_and_counts_its_tasks(tmp_path):
    config = write_config(tmp_path, {"docs": Pages(tmp_path / "docs").table()})
    async with connect(server_parameters(sys.executable, "-m", "benchmarks.soak_gateway", config)) as client:
        found = await Caller(client).ids("docs", "缓存")
        [tasks] = (await client.read_resource(TASKS_URI)).contents

    assert found == ["1.md"]
    assert int(tasks.text) > 0
