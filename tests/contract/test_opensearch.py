import pytest

from sitehub_gateway.testing import HIDDEN_TEXT, Sample, SiteContract
from sitehub_gateway.testing.hidden_text import HIDDEN_BY_PLUGINS
from tests.opensearch.forum import THREADS, filled, table, thread

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sample(opensearch):
    threads = THREADS | {"99": thread("半公开", HIDDEN_TEXT + HIDDEN_BY_PLUGINS)}
    index = filled(opensearch, threads, number_of_shards=2)
    return Sample(table(index), "1", "缓存策略", hidden_ids=["9"], hidden_text_id="99")


class TestOpenSearch(SiteContract):
    pass
