"""The object storage settings of a site: the `[sites.CODE.storage]` table of the config file."""

import re
from importlib.util import find_spec
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from sitehub_core.model.settings import Table, is_web_address

_SIGNING_SETTINGS = ("endpoint", "bucket", "key_id", "secret")
_SIGNING_LIBRARIES = {"oss": "alibabacloud_oss_v2", "s3": "minio"}
_BUCKET_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]")
_REGION_IN_HOST = re.compile(
    r"""
    (?: ^ | \. )
    (?: oss- (?!accelerate)                               # oss-cn-hangzhou.aliyuncs.com
      | s3[.-] (?:dualstack\.)? (?!oss-|accelerate)       # s3.eu-west-1.amazonaws.com
      | cos\.                                             # cos.ap-guangzhou.myqcloud.com
    )
    (?P<region> [a-z0-9-]+? ) (?:-internal)?
    \. (?:aliyuncs|amazonaws|myqcloud) \.com (?:\.cn)? $
    """,
    re.VERBOSE,
)
# The vendors that put a bucket's name in the host: Aliyun, AWS and Tencent.
_VIRTUAL_HOSTED_DOMAINS = (".aliyuncs.com", ".amazonaws.com", ".amazonaws.com.cn", ".myqcloud.com")
_DEFAULT_S3_REGION = "us-east-1"
_MAX_LINK_TTL_S = 7 * 24 * 3600
"""The longest lifetime that a link signed with Signature Version 4 may have: a week."""


class StorageSettings(Table):
    """The location of a site's files: `public_base`, or else a private `bucket`, `endpoint`, `key_id` and `secret`."""

    public_base: str = Field("", description="The public or CDN address that object keys are added to.")
    endpoint: str = Field(
        "", description="A private bucket's service, such as `oss-cn-hangzhou.aliyuncs.com`."
    )
    region: str = Field("", description="The bucket's region. By default, the one that `endpoint` names.")
    bucket: str = Field("", description="The private bucket's name.")
    key_id: SecretStr = Field(SecretStr(""), description="The access key's id. Signed links show it.")
    secret: SecretStr = Field(SecretStr(""), description="The access key's secret.")
    link_ttl_s: int = Field(3600, ge=1, le=_MAX_LINK_TTL_S, description="How long a signed link works.")
    provider: Literal["auto", "oss", "s3"] = Field(
        "auto", description="How links are signed. `auto` is `oss` for an Aliyun endpoint, else `s3`."
    )
    custom_domain: str = Field("", description="A domain bound to an OSS bucket, for signed links to use.")
    addressing: Literal["auto", "path", "virtual"] = Field(
        "auto", description="Whether an S3 link names the bucket in its path or in its host."
    )

    @field_validator("public_base", "endpoint", "custom_domain")
    @classmethod
    def _normalise_address(cls, value: str, info: ValidationInfo) -> str:
        """Check a setting that holds an http(s) URL, and return it with a scheme and without a final slash."""
        address = value.strip()
        if not address:
            return ""
        if "://" not in address:
            address = f"https://{address}"
        parts = urlsplit(address)
        has_login_or_query = bool(parts.username or parts.query or parts.fragment)
        if has_login_or_query or not is_web_address(parts.geturl()):
            raise ValueError("must be an http or https address with no login or query")
        if info.field_name != "public_base" and parts.path.strip("/"):
            raise ValueError("must be a host alone, with no path; the bucket's name goes in `bucket`")
        return parts.geturl().rstrip("/")

    @field_validator("bucket")
    @classmethod
    def _check_bucket_name(cls, name: str) -> str:
        if name and not _BUCKET_NAME.fullmatch(name):
            raise ValueError("must be 3 to 63 lower-case letters, digits, dots and hyphens")
        return name

    @model_validator(mode="after")
    def _check_public_or_private(self) -> Self:
        """Check that the settings describe either a public base or a complete private bucket, and not both."""
        if not self.public_base:
            self._check_private_bucket()
            return self
        has_signing_settings = any(getattr(self, name) for name in _SIGNING_SETTINGS)
        if has_signing_settings or self.custom_domain:
            raise ValueError(
                "set either `public_base` or a private bucket, not both; "
                "for signed links on your own domain, use `custom_domain`"
            )
        return self

    def _check_private_bucket(self) -> None:
        """Raise `ValueError` if a setting or library that is needed to sign links is missing."""
        missing = [name for name in _SIGNING_SETTINGS if not getattr(self, name)]
        if missing:
            raise ValueError(f"set `public_base`, or for a private bucket also set {', '.join(missing)}")
        if not self.signing_region:
            raise ValueError("set `region`, such as cn-hangzhou: `endpoint` does not name one")
        provider = self.signing_provider
        if self.custom_domain and provider == "s3":
            raise ValueError(
                "`custom_domain` is for OSS; for an S3 store, give the public host as `endpoint`"
            )
        if not find_spec(_SIGNING_LIBRARIES[provider]):
            raise ValueError(
                f"signing links needs the `{provider}` extra: "
                f'in the project\'s folder, run uv tool install ".[{provider}]", or the same with pipx or pip'
            )

    @property
    def signing_provider(self) -> Literal["oss", "s3"]:
        """The kind of signature that links get: the `provider` setting, with `auto` decided by the endpoint's host."""
        if self.provider != "auto":
            return self.provider
        is_aliyun = self._host.endswith(".aliyuncs.com") and not self._host.startswith("s3.")
        return "oss" if is_aliyun else "s3"

    @property
    def signing_region(self) -> str:
        """The region that signatures name: the `region` setting, or else the region in the endpoint's host."""
        is_oss = self.signing_provider == "oss"
        if self.region:
            # Aliyun's console shows `oss-cn-hangzhou`, but a signature must say `cn-hangzhou`.
            return self.region.removeprefix("oss-") if is_oss else self.region
        match = _REGION_IN_HOST.search(self._host)
        if match:
            return match["region"]
        return "" if is_oss else _DEFAULT_S3_REGION

    @property
    def service_url(self) -> str:
        """The storage service's URL: `endpoint` without the bucket's name.

        Cloud consoles often show an endpoint whose host starts with the bucket's name.
        """
        if not self._host.endswith(_VIRTUAL_HOSTED_DOMAINS):
            return self.endpoint
        bucket_before_service = rf"//{re.escape(self.bucket)}\.(?=oss-|s3[.-]|cos\.)"
        return re.sub(bucket_before_service, "//", self.endpoint)

    @property
    def is_virtual_hosted(self) -> bool:
        """Whether an S3 link names the bucket in its host, rather than in its path."""
        if self.addressing != "auto":
            return self.addressing == "virtual"
        # A dot in the bucket's name would put the host outside the vendor's wildcard certificate.
        return self._host.endswith(_VIRTUAL_HOSTED_DOMAINS) and "." not in self.bucket

    @property
    def _host(self) -> str:
        return urlsplit(self.endpoint).hostname or ""
