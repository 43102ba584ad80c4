"""The destination that keeps each document as an object in S3-compatible storage."""

import mimetypes
import re
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from crawlpolicy.policy.base import LoadContext, Secret, Section, WebUrl
from crawlpolicy.reports.feed import FeedEvent
from crawlpolicy.store.site.feed import REMOVED

TIMEOUT = timedelta(seconds=60)


def _bucket_url(url: str) -> str:
    if not re.fullmatch(r"s3://[\w.-]+(/[^/]+)*/?", url):
        raise ValueError("write it as s3://bucket/prefix, and give another server as endpoint")
    return url.rstrip("/")


class S3:
    """Keeps a copy of the folder of documents in S3-compatible storage."""

    class Params(Section):
        """The bucket, and how to reach it."""

        url: Annotated[str, AfterValidator(_bucket_url)] = Field(
            description="The bucket and a prefix, as in `s3://bucket/kb`. It needs the `s3` extra."
        )
        endpoint: WebUrl | None = Field(default=None, description="The server, if it is not AWS.")
        region: str | None = Field(default=None, description="The bucket's region.")
        access_key_id: Annotated[str | None, Secret()] = Field(
            default=None,
            description="Without it, the `AWS_` variables or the machine's role are used.",
        )
        secret_access_key: Annotated[str | None, Secret()] = Field(
            default=None, description="The secret of that key."
        )

        @model_validator(mode="after")
        def _can_connect(self, info: ValidationInfo) -> Self:
            if bool(self.access_key_id) != bool(self.secret_access_key):
                raise ValueError("give both access_key_id and secret_access_key")
            if LoadContext.of(info).is_sandboxed and not self.access_key_id:
                raise ValueError(
                    "a policy from the dashboard cannot use the server's cloud credentials; "
                    "give access_key_id and secret_access_key"
                )
            if find_spec("obstore") is None:
                raise ValueError("s3 needs obstore: pip install 'crawlpolicy[s3]'")
            return self

    @staticmethod
    def describe(params: Params) -> str:
        return params.url

    def __init__(self, params: Params) -> None:
        self._params = params
        self._store: Any = None

    def send(self, event: FeedEvent) -> None:
        store = self._store = self._store or self._connect()
        gone = list(event.former_paths)
        if event.change == REMOVED:
            gone.append(event.path)
        else:
            attributes = {"Content-Type": _content_type(event)}
            store.put(event.path, event.as_bytes(), attributes=attributes, use_multipart=False)
        for path in gone:
            with suppress(FileNotFoundError):
                store.delete(path)

    def _connect(self) -> Any:
        from obstore.store import S3Store

        params = self._params
        options: dict[str, Any] = {}
        if params.endpoint:
            options["endpoint"] = params.endpoint.rstrip("/")
        if params.region:
            options["region"] = params.region
        if params.access_key_id:
            # As plain options, the keys would be mixed with the environment's session token.
            options["credential_provider"] = lambda: {
                "access_key_id": params.access_key_id,
                "secret_access_key": params.secret_access_key,
                "token": None,
                "expires_at": None,
            }
        bucket, _, prefix = params.url.removeprefix("s3://").partition("/")
        return S3Store(
            bucket,
            prefix=prefix or None,
            client_options={"allow_http": True, "timeout": TIMEOUT},
            retry_config={"max_retries": 0},
            **options,
        )


def _content_type(event: FeedEvent) -> str:
    if event.path.endswith(".md"):
        return "text/markdown; charset=utf-8"
    return mimetypes.guess_type(event.path)[0] or "application/octet-stream"
