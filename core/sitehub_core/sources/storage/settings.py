"""The `[sites.CODE.storage]` table."""

import re
from importlib.util import find_spec
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from sitehub_core.model.settings import Table, is_web_address

_SIGNING_KEYS = ("endpoint", "bucket", "key_id", "secret")
_LIBRARIES = {"oss": "alibabacloud_oss_v2", "s3": "minio"}
_REGION_IN_HOST = re.compile(
    r"(?:^|\.)(?:oss-(?!accelerate)|s3[.-](?:dualstack\.)?(?!oss-|accelerate)|cos\.)"
    r"([a-z0-9-]+?)(?:-internal)?\.(?:aliyuncs|amazonaws|myqcloud)\.com(?:\.cn)?$"
)
_VIRTUAL_HOSTED = (".aliyuncs.com", ".amazonaws.com", ".amazonaws.com.cn", ".myqcloud.com")
_WEEK_S = 7 * 24 * 3600


class StorageSettings(Table):
    """Where a site's files are: `public_base`, or else `endpoint`, `bucket`, `key_id` and `secret`."""

    public_base: str = Field("", description="The public or CDN address that object keys are added to.")
    endpoint: str = Field(
        "", description="A private bucket's service, such as `oss-cn-hangzhou.aliyuncs.com`."
    )
    region: str = Field("", description="The bucket's region. By default, the one that `endpoint` names.")
    bucket: str = Field("", description="The private bucket's name.")
    key_id: SecretStr = Field(SecretStr(""), description="The access key's id. Signed links show it.")
    secret: SecretStr = Field(SecretStr(""), description="The access key's secret.")
    link_ttl_s: int = Field(3600, ge=1, le=_WEEK_S, description="How long a signed link works.")
    provider: Literal["auto", "oss", "s3"] = Field(
        "auto", description="How links are signed. `auto` is `oss` for an Aliyun endpoint, else `s3`."
    )
    custom_domain: str = Field("", description="A domain bound to an OSS bucket, for signed links to use.")
    addressing: Literal["auto", "path", "virtual"] = Field(
        "auto", description="Whether an S3 link names the bucket in its path or in its host."
    )

    @field_validator("public_base", "endpoint", "custom_domain")
    @classmethod
    def _web_address(cls, value: str, info: ValidationInfo) -> str:
        if not (value := value.strip()):
            return ""
        parts = urlsplit(value if "://" in value else f"https://{value}")
        if not is_web_address(parts.geturl()) or parts.username or parts.query or parts.fragment:
            raise ValueError("must be an http or https address with no login or query")
        if info.field_name != "public_base" and parts.path.strip("/"):
            raise ValueError("must be a host alone, with no path; the bucket's name goes in `bucket`")
        return parts.geturl().rstrip("/")

    @field_validator("bucket")
    @classmethod
    def _bucket_name(cls, name: str) -> str:
        if name and not re.fullmatch(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", name):
            raise ValueError("must be 3 to 63 lower-case letters, digits, dots and hyphens")
        return name

    @model_validator(mode="after")
    def _one_complete_way(self) -> Self:
        missing = [key for key in _SIGNING_KEYS if not getattr(self, key)]
        if not self.public_base:
            self._check_signing(missing)
        elif len(missing) < len(_SIGNING_KEYS) or self.custom_domain:
            raise ValueError(
                "set either `public_base` or a private bucket, not both; "
                "for signed links on your own domain, use `custom_domain`"
            )
        return self

    def _check_signing(self, missing: list[str]) -> None:
        if missing:
            raise ValueError(f"set `public_base`, or for a private bucket also set {', '.join(missing)}")
        if not self.signing_region:
            raise ValueError("set `region`, such as cn-hangzhou: `endpoint` does not name one")
        if self.custom_domain and self.scheme == "s3":
            raise ValueError(
                "`custom_domain` is for OSS; for an S3 store, give the public host as `endpoint`"
            )
        if not find_spec(_LIBRARIES[self.scheme]):
            raise ValueError(
                f"signing links needs the `{self.scheme}` extra: "
                f'in the project\'s folder, run uv tool install ".[{self.scheme}]", or the same with pipx or pip'
            )

    @property
    def scheme(self) -> Literal["oss", "s3"]:
        if self.provider != "auto":
            return self.provider
        is_aliyun = self._host.endswith(".aliyuncs.com") and not self._host.startswith("s3.")
        return "oss" if is_aliyun else "s3"

    @property
    def signing_region(self) -> str:
        if self.region:
            # Aliyun's console shows `oss-cn-hangzhou`, but a signature must say `cn-hangzhou`.
            return self.region.removeprefix("oss-") if self.scheme == "oss" else self.region
        if named := _REGION_IN_HOST.search(self._host):
            return named[1]
        return "us-east-1" if self.scheme == "s3" else ""

    @property
    def service_url(self) -> str:
        """`endpoint` less the bucket, which consoles often show in front of it."""
        if self._host.endswith(_VIRTUAL_HOSTED):
            return re.sub(rf"//{re.escape(self.bucket)}\.(?=oss-|s3[.-]|cos\.)", "//", self.endpoint)
        return self.endpoint

    @property
    def is_virtual_hosted(self) -> bool:
        if self.addressing != "auto":
            return self.addressing == "virtual"
        # A dot in the name would put the host outside the vendor's wildcard certificate.
        return self._host.endswith(_VIRTUAL_HOSTED) and "." not in self.bucket

    @property
    def _host(self) -> str:
        return urlsplit(self.endpoint).hostname or ""
