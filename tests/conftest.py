import gc
import os
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, settings

from tests.support.opensearch import OpenSearch
from tests.support.programs import UnavailableError
from tests.support.servers import MySql, Postgres, Redis

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="module", autouse=True)
def short_garbage_collections():
    """Exempt what earlier modules imported and kept. Scanning it takes up to 0.3 s, out of a test's short deadline."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def mysql():
    """Shared: take a database of your own with `create_database()`, and a private `MySql()` to break one."""
    with MySql() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def opensearch():
    with OpenSearch() as server:
        yield server


@pytest.fixture
def patient_cache(monkeypatch):
    """For a test that counts on one certain hit. A gateway goes on without a Redis that is 40 ms late."""
    monkeypatch.setattr("sitehub_gateway.hub.redis_client.WAIT_S", 60)
    monkeypatch.setattr("sitehub_gateway.hub.redis_client._COMMAND_TIMEOUT_S", 60)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with _skipping_what_cannot_be_had():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with _skipping_what_cannot_be_had():
        return (yield)


@contextmanager
def _skipping_what_cannot_be_had():
    try:
        yield
    except UnavailableError as error:
        if os.environ.get("CI", "").lower() in {"true", "1"}:
            pytest.fail(f"{error}. With CI=true, no test may skip for that.", pytrace=False)
        pytest.skip(str(error))
