import os
import re

import pytest

from sitehub_gateway.config import load_config
from tests.support.home import user_config_file


def test_the_file_and_the_output_say_where_indexes_are_kept(command, monkeypatch, tmp_path):
    done = command("init")
    monkeypatch.setenv("DOCS_PATH", "docs")
    facts = [str(load_config().hub.data_dir), "can be deleted at any time", "`index = false` keeps none"]
    assert done.status == 0
    for text in (done.out, (tmp_path / "hub.toml").read_text("utf-8")):
        assert [fact for fact in facts if fact not in text] == []


def test_every_example_in_the_file_is_valid(command, monkeypatch, tmp_path):
    command("init")
    path = tmp_path / "hub.toml"
    path.write_text(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", path.read_text("utf-8")), "utf-8")
    monkeypatch.setenv("ARCHIVE_TOKEN", "token")
    with path.open("a", encoding="utf-8") as file:
        file.write(command("key", "new", "laptop", "--sites", "blog,docs").out)
    config = load_config()
    assert list(config.sites) == ["blog", "docs", "qa", "res", "weekly", "gallery", "wiki", "archive"]
    assert config.hub.http.public_url == "https://example.com/hub"
    assert config.hub.auth.model_fields_set == {"keys", "oauth", "rate_per_minute"}


def test_the_untouched_file_gets_the_next_step(command):
    command("init")
    done = command("doctor")
    assert (done.status, "take the # off" in done.err) == (2, True)


def test_nothing_is_overwritten(command, tmp_path):
    (tmp_path / "hub.toml").write_text("mine")
    done = command("init")
    assert (done.status, "exists" in done.err, (tmp_path / "hub.toml").read_text()) == (1, True, "mine")


def test_the_file_goes_where_it_is_asked_to(command, tmp_path):
    assert f'doctor --config "{tmp_path / "a" / "b.toml"}"' in command("init", "--config", "a/b.toml").out
    assert "  hex-site-hub doctor\n" in command("init", "--user").out
    assert set(tmp_path.rglob("*.toml")) == {tmp_path / "a" / "b.toml", user_config_file()}
    assert "cannot be written" in command("init", "--config", "a/b.toml/c.toml").err


@pytest.mark.skipif(os.name == "nt", reason="Windows has no permission bits")
def test_only_its_owner_can_read_it(command, tmp_path):
    command("init")
    assert (tmp_path / "hub.toml").stat().st_mode & 0o777 == 0o600


def test_the_demos_file_passes_the_doctor_with_no_warning(command):
    command("init", "--demo")
    sites = command("doctor", "--json").json["sites"]
    assert {code: (site["error"], site["warnings"]) for code, site in sites.items()} == {
        code: (None, []) for code in ("blog", "docs", "qa", "res", "weekly", "gallery")
    }
