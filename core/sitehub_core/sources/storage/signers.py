"""Signs links to objects in a private bucket, with Aliyun's OSS library or MinIO's S3 library."""

from collections.abc import Callable
from datetime import timedelta
from urllib.parse import urlsplit

from sitehub_core.sources.storage.settings import StorageSettings

_OSS_INSTRUCTION_PREFIX = "x-oss-process="

Signer = Callable[[str, str], str]
"""A function that returns a signed URL for an object key and an image-processing instruction, which may be empty.
It makes no network request."""


def make_signer(settings: StorageSettings) -> Signer:
    """Return the function that signs links for a private bucket. The first call is slow, as it imports a library."""
    if settings.signing_provider == "oss":
        return _make_oss_signer(settings)
    return _make_s3_signer(settings)


def _make_oss_signer(settings: StorageSettings) -> Signer:
    import alibabacloud_oss_v2 as oss

    credentials = oss.credentials.StaticCredentialsProvider(
        settings.key_id.get_secret_value(), settings.secret.get_secret_value()
    )
    config = oss.Config(
        region=settings.signing_region,
        endpoint=settings.custom_domain or settings.service_url,
        use_cname=bool(settings.custom_domain),
        signature_version="v4",
        credentials_provider=credentials,
    )
    client = oss.Client(config)
    lifetime = timedelta(seconds=settings.link_ttl_s)

    def sign(key: str, instruction: str) -> str:
        process = None  # An instruction meant for another vendor is dropped.
        if instruction.startswith(_OSS_INSTRUCTION_PREFIX):
            process = instruction.removeprefix(_OSS_INSTRUCTION_PREFIX)
        request = oss.GetObjectRequest(bucket=settings.bucket, key=key, process=process)
        return str(client.presign(request, expires=lifetime).url)

    return sign


def _make_s3_signer(settings: StorageSettings) -> Signer:
    from minio import Minio

    service = urlsplit(settings.service_url)
    client = Minio(
        endpoint=service.netloc,
        secure=service.scheme == "https",
        access_key=settings.key_id.get_secret_value(),
        secret_key=settings.secret.get_secret_value(),
        # With no region, the client would ask the server for one.
        region=settings.signing_region,
    )
    if settings.is_virtual_hosted:
        client.enable_virtual_style_endpoint()  # type: ignore[no-untyped-call]
    else:
        client.disable_virtual_style_endpoint()  # type: ignore[no-untyped-call]
    lifetime = timedelta(seconds=settings.link_ttl_s)

    def sign(key: str, instruction: str) -> str:
        name, _, value = instruction.partition("=")
        return client.presigned_get_object(
            bucket_name=settings.bucket,
            object_name=key,
            expires=lifetime,
            extra_query_params={name: value} if instruction else None,
        )

    return sign
