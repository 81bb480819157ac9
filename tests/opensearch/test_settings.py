import re
import sys

import pytest

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.config.loading import load_site_config

TABLE = {"kind": "opensearch", "hosts": ["http://127.0.0.1:9200"], "indices": "threads"}


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"hosts": ["search-1:9200"]}, "an address such as"),
        ({"hosts": ["https://hub:hunter2@search-1"]}, "give it in `username` and `password`"),
        ({"hosts": []}, "hosts"),
        ({"indices": ""}, "indices"),
        ({"indices": [""]}, "the name of an index"),
        ({"indices": "threads/_delete_by_query"}, "the name of an index"),
        ({"fields": {"content": "*"}}, "one field"),
        ({"fields": {"body": "text"}}, "fields.body"),
        ({"filter": {}}, "must be one query"),
        ({"filter": "state:public"}, "filter"),
        ({"password": "hunter2"}, "set both"),
        ({"token": "hunter2", "api_key": "hunter2"}, "only one"),
        ({"token": "hunter2\nhost: a"}, "one word"),
        ({"ca_file": "ca.pem"}, "https://"),
    ],
)
def test_a_mistake_is_named_and_no_secret_shown(tmp_path, settings, advice):
    with pytest.raises(ConfigError, match=re.escape(advice)) as caught:
        load_site_config("forum", TABLE | settings, tmp_path)
    assert "hunter2" not in str(caught.value)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "opensearchpy", None)
    with pytest.raises(ConfigError, match=re.escape('uv tool install ".[opensearch]"')):
        load_site_config("forum", TABLE, tmp_path)
