import json
import time

import httpx
import pytest

from sitehub_core.model.source import load_items
from sitehub_core.sources.storage import Storage, StorageSettings
from sitehub_res import ResSettings, ResSource
from tests.storage.seaweed import Seaweed

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def s3():
    with Seaweed() as server:
        server.put("public.txt", b"for everyone")
        server.put("secret.txt", b"for nobody")
        yield server


def signed(s3, key, **changes):
    return Storage(StorageSettings(**{**s3.settings, **changes})).link(key)


def download(url):
    response = httpx.get(url, trust_env=False)
    return response.content if response.status_code == 200 else response.status_code


@pytest.mark.parametrize("key", ["a.zip", "图片/a b+c.png", "100%/问?答#1&x=(2).pdf", "a%20b.txt"])
def test_a_signed_link_downloads_the_object(s3, key):
    s3.put(key, key.encode())
    assert download(signed(s3, key).url) == key.encode()


@pytest.mark.parametrize(
    "tamper",
    [
        lambda url: url.replace("public.txt", "secret.txt"),
        lambda url: url.replace("X-Amz-Expires=3600", "X-Amz-Expires=7200"),
        lambda url: url[:-1] + ("1" if url.endswith("0") else "0"),
        lambda url: url.partition("?")[0],
    ],
    ids=["key", "lifetime", "signature", "unsigned"],
)
def test_a_tampered_link_is_refused(s3, tamper):
    url = signed(s3, "public.txt").url
    assert (download(url), download(tamper(url))) == (b"for everyone", 403)


def test_a_link_signed_with_the_wrong_secret_is_refused(s3):
    assert download(signed(s3, "public.txt", secret="wrong").url) == 403


def test_a_link_stops_working_after_its_expiry(s3):
    link = signed(s3, "public.txt", link_ttl_s=1)
    time.sleep(max(0, link.expires_at + 2.5 - time.time()))
    assert download(link.url) == 403


@pytest.mark.anyio
async def test_a_download_keeps_its_key_and_is_signed_only_for_the_reply(s3, tmp_path):
    (tmp_path / "index.json").write_text(json.dumps([{"id": 1, "name": "说明", "key": "public.txt"}]))
    source = ResSource(ResSettings(path=tmp_path / "index.json", storage=s3.settings))
    [item] = await load_items(source, ["1"])
    assert (item.url, download(source.link(item.url).url)) == ("public.txt", b"for everyone")
