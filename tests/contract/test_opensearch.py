import pytest

from sitehub_gateway.testing import Sample, SiteContract
from tests.opensearch.forum import filled, table

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sample(opensearch):
    return Sample(table(filled(opensearch, number_of_shards=2)), "1", "缓存策略", hidden_ids=["9"])


class TestOpenSearch(SiteContract):
    pass
