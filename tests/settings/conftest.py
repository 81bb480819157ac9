import pytest

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.config import load_config
from tests.support.home import move_home


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    return move_home(monkeypatch, tmp_path)


@pytest.fixture
def load(monkeypatch, tmp_path):
    """Loads this text or these bytes as `etc/hub.toml`, or with none the environment alone."""

    def load(content=None, site=None, **variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        if content is None:
            return load_config(site=site)
        path = tmp_path / "etc" / "hub.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(path, site=site)

    return load


@pytest.fixture
def refusal(load):
    def refusal(content=None, **variables):
        with pytest.raises(ConfigError) as raised:
            load(content, **variables)
        return str(raised.value)

    return refusal
