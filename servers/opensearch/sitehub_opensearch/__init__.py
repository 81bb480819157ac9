"""The `opensearch` kind of site: an index that the owner already keeps in OpenSearch or Elasticsearch."""

from sitehub_opensearch.settings import OpenSearchSettings
from sitehub_opensearch.source import OpenSearchSource

__all__ = ["OpenSearchSettings", "OpenSearchSource"]
