"""The queries that are built for a cluster."""

from sitehub_core.text.addresses import address_key
from sitehub_opensearch.queries import _address_spellings


def test_a_chinese_domain_is_looked_for_in_unicode_and_in_punycode():
    spellings = _address_spellings(address_key("https://例子.cn/a?p=1"))
    assert {"例子.cn/a?p=1", "xn--fsqu00a.cn/a?p=1"} <= set(spellings)
