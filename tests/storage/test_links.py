import hashlib
import hmac
import subprocess
import sys
from datetime import UTC, datetime
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError

from sitehub_core import Link
from sitehub_core.sources.storage import Storage, StorageSettings

KEY = "图片/a b+c.png"
PATH = "/%E5%9B%BE%E7%89%87/a%20b%2Bc.png"
CDN = "https://cdn.example.com/files"
LOGIN = {"bucket": "pics", "key_id": "made-up-id", "secret": "made-up-secret"}
OSS = {"endpoint": "oss-cn-hangzhou.aliyuncs.com", **LOGIN}


def link(stored, **settings):
    return Storage(StorageSettings(**settings) if settings else None).link(stored)


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


@pytest.mark.parametrize("settings", [{}, {"public_base": CDN}, OSS])
@pytest.mark.parametrize(
    "url", ["https://example.com/a b?x=1", "HTTP://example.com/", "magnet:?xt=urn:btih:0"]
)
def test_a_finished_link_passes_through(settings, url):
    assert link(url, **settings) == Link(url)


def test_a_link_with_no_scheme_gets_https():
    assert link("//example.com/a.png") == Link("https://example.com/a.png")


def test_a_key_with_no_storage_gives_no_link():
    assert link(KEY) == Link(None)


@pytest.mark.parametrize("base", [CDN, f"{CDN}/", "cdn.example.com/files"])
@pytest.mark.parametrize("stored", [KEY, f"/{KEY}", f"./{KEY}", f" {KEY}\n", f"oss://pics/{KEY}"])
def test_a_key_is_added_to_the_public_base(base, stored):
    assert link(stored, public_base=base) == Link(CDN + PATH)


@pytest.mark.parametrize("settings", [{"public_base": CDN}, OSS])
@pytest.mark.parametrize("stored", ["", "/", "../a", "a/../../b", "javascript:alert(1)", "file:///etc/hosts"])
def test_what_is_no_key_gives_no_link(settings, stored):
    assert link(stored, **settings) == Link(None)


def test_an_object_in_another_bucket_is_not_signed():
    assert link("oss://other/a.png", **OSS) == Link(None)


@given(st.text())
@pytest.mark.slow
def test_any_key_stays_inside_the_path_of_the_base(text):
    assume("?x-oss-process=" not in text)  # See the next test. Hypothesis tries the source's own strings.
    if url := link(f"a{text}z", public_base=CDN).url:
        parts = urlsplit(url)
        assert (unquote(parts.path), parts.query, parts.fragment) == (f"/files/a{text}z", "", "")


def test_an_image_instruction_stays_a_query():
    stored = "a.png?x-oss-process=image/resize,w_200"
    assert link(stored, public_base=CDN) == Link(f"{CDN}/{stored}")


def oss_v4_signature(key, query):
    """Worked out apart from the library, to check what we hand it: bucket, key, region and secret."""
    scope = f"{query['x-oss-date'][:8]}/cn-hangzhou/oss/aliyun_v4_request"
    pairs = "&".join(f"{name}={quote(value, safe='')}" for name, value in sorted(query.items()))
    request = f"GET\n/pics/{quote(key)}\n{pairs}\n\n\nUNSIGNED-PAYLOAD"
    text = f"OSS4-HMAC-SHA256\n{query['x-oss-date']}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
    signature = b"aliyun_v4made-up-secret"
    for part in [*scope.split("/"), text]:
        signature = hmac.digest(signature, part.encode(), "sha256")
    return signature.hex()


@pytest.mark.parametrize("suffix", ["", "?x-oss-process=image/resize,w_200"])
@pytest.mark.parametrize(
    ("changes", "host"),
    [
        ({}, "pics.oss-cn-hangzhou.aliyuncs.com"),
        ({"endpoint": "https://pics.oss-cn-hangzhou.aliyuncs.com/"}, "pics.oss-cn-hangzhou.aliyuncs.com"),
        (
            {"endpoint": "oss-accelerate.aliyuncs.com", "region": "oss-cn-hangzhou"},
            "pics.oss-accelerate.aliyuncs.com",
        ),
        ({"custom_domain": "dl.example.com"}, "dl.example.com"),
    ],
)
def test_an_oss_link_is_virtual_hosted_and_signed_with_v4(changes, host, suffix):
    url = link(KEY + suffix, **{**OSS, **changes}).url
    query = query_of(url)
    signature = query.pop("x-oss-signature")
    assert url.partition("?")[0] == f"https://{host}{PATH}"
    assert query.get("x-oss-process", "") == suffix.partition("=")[2]
    assert signature == oss_v4_signature(KEY, query)


@pytest.mark.parametrize(
    ("changes", "start", "region"),
    [
        ({"endpoint": "http://files.example.com:9000"}, "http://files.example.com:9000/pics", "us-east-1"),
        (
            {"endpoint": "s3.example.com", "addressing": "virtual", "region": "auto"},
            "https://pics.s3.example.com",
            "auto",
        ),
        ({"endpoint": "s3.eu-west-1.amazonaws.com"}, "https://pics.s3.eu-west-1.amazonaws.com", "eu-west-1"),
        (
            {"endpoint": "cos.ap-beijing.myqcloud.com"},
            "https://pics.cos.ap-beijing.myqcloud.com",
            "ap-beijing",
        ),
        (
            {"endpoint": "s3.oss-cn-hangzhou.aliyuncs.com"},
            "https://pics.s3.oss-cn-hangzhou.aliyuncs.com",
            "cn-hangzhou",
        ),
    ],
)
def test_an_s3_link_names_the_bucket_and_region_as_its_store_wants(changes, start, region):
    url = link(KEY, **LOGIN, **changes).url
    assert (url.partition("?")[0], query_of(url)["X-Amz-Credential"].split("/")[2]) == (start + PATH, region)


@pytest.mark.parametrize("lifetime", [60, 604_800])
@pytest.mark.parametrize(
    ("provider", "date", "expires"),
    [("oss", "x-oss-date", "x-oss-expires"), ("s3", "X-Amz-Date", "X-Amz-Expires")],
)
def test_the_stated_expiry_is_never_after_the_real_one(provider, date, expires, lifetime):
    signed = link(KEY, **OSS, provider=provider, link_ttl_s=lifetime)
    query = query_of(signed.url)
    signed_at = datetime.strptime(query[date], "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC).timestamp()
    assert signed_at < signed.expires_at <= signed_at + int(query[expires])


def test_a_key_that_the_library_refuses_costs_only_its_link(caplog):
    assert link("长" * 2000, **OSS) == Link(None)
    assert "cannot be signed" in caplog.text


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({}, "set `public_base`"),
        ({**OSS, "secret": ""}, "also set secret"),
        ({**OSS, "public_base": CDN}, "not both"),
        ({**OSS, "endpoint": "oss-accelerate.aliyuncs.com"}, "set `region`"),
        ({**OSS, "endpoint": "https://s3.example.com/pics"}, "goes in `bucket`"),
        ({**OSS, "endpoint": "https://me:made-up-secret@s3.example.com"}, "no login"),
        ({**OSS, "endpoint": "s3.example.com:made-up-secret"}, "http or https"),
        ({**OSS, "bucket": "My Pics"}, "lower-case"),
        ({**OSS, "provider": "s3", "custom_domain": "dl.example.com"}, "is for OSS"),
        ({**OSS, "link_ttl_s": 604_801}, "604800"),
        ({"public_base": "ftp://example.com"}, "http or https"),
    ],
)
def test_wrong_settings_say_what_to_change_and_show_no_secret(settings, advice):
    with pytest.raises(ValidationError) as caught:
        StorageSettings(**settings)
    assert advice in str(caught.value)
    assert "made-up-secret" not in str(caught.value)


@pytest.mark.parametrize(("provider", "library"), [("oss", "alibabacloud_oss_v2"), ("s3", "minio")])
def test_a_missing_extra_is_named(monkeypatch, provider, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ValidationError, match=rf"uv tool install \"\.\[{provider}\]\""):
        StorageSettings(**OSS, provider=provider)


def test_no_library_is_imported_before_it_is_needed():
    script = (
        "import sys; from sitehub_res import ResSettings, ResSource;"
        f"ResSource(ResSettings(path='https://example.com/index.json', storage={OSS}));"
        "print({'alibabacloud_oss_v2', 'minio', 'httpx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_another_clouds_instruction_stays_a_query_and_any_other_question_mark_is_the_keys():
    assert link("a.png?imageView2/2/w/200", public_base=CDN) == Link(f"{CDN}/a.png?imageView2/2/w/200")
    assert link("why?.png", public_base=CDN) == Link(f"{CDN}/why%3F.png")


def test_a_mainland_endpoint_with_no_domain_is_warned_of():
    assert "PublicEndpointForbidden" in Storage(StorageSettings(**OSS)).warnings[0]
    assert Storage(StorageSettings(**OSS, custom_domain="dl.example.com")).warnings == []
