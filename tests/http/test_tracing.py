import sys

import pytest

from tests.http.hub import sites_seen, write_hub
from tests.http.issuer import Recorder
from tests.http.peers import python_folder
from tests.support.http import HttpServer

pytestmark = [pytest.mark.timeout(900), pytest.mark.slow]


class Instrumented(HttpServer):
    def command(self):
        wrapper = "from opentelemetry.instrumentation.auto_instrumentation import run; run()"
        return [sys.executable, "-c", wrapper, "--", *super().command()]


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper cannot replace its own process there")
def test_the_documented_settings_send_spans_to_a_collector(tmp_path):
    packages = python_folder("opentelemetry-distro==0.67b1", "opentelemetry-exporter-otlp-proto-http==1.46.1")
    with Recorder() as collector:
        collector.documents["/v1/traces"] = {}
        env = {
            "PYTHONPATH": str(packages),
            "HUB_API_KEYS": "callers-key",
            "OTEL_SERVICE_NAME": "hex-site-hub",
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
            "OTEL_METRICS_EXPORTER": "none",
            "OTEL_LOGS_EXPORTER": "none",
        }
        with Instrumented("serve", "--config", write_hub(tmp_path), env=env) as server:
            assert sites_seen(server.url, "callers-key") == ["manual", "payroll"]
            server.stop()
    sent = b"".join(body for *_, body in collector.requests)
    assert b"tools/call search_all" in sent
    assert b"tools/call search_content" in sent
    assert b"callers-key" not in sent
    assert "缓存".encode() not in sent
