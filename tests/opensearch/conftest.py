from contextlib import ExitStack

import pytest

from sitehub_gateway.testing.driver import open_gateway
from tests.opensearch.forum import filled, table


@pytest.fixture(scope="session")
def forum(opensearch):
    """Shared, so never changed."""
    return filled(opensearch)


@pytest.fixture
def serve(tmp_path):
    """Opens a gateway on an index, until the test ends."""
    with ExitStack() as stack:
        yield lambda index, **settings: stack.enter_context(open_gateway(table(index, **settings), tmp_path))
