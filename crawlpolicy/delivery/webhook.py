"""The destination that posts each event, signed as Standard Webhooks describes."""

import hmac
import json
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import asdict
from hashlib import sha256
from typing import Annotated, Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from pydantic import AfterValidator, Field

from crawlpolicy import __version__
from crawlpolicy.policy.base import Secret, Section, WebUrl
from crawlpolicy.reports.feed import FeedEvent

TIMEOUT_SECONDS = 20
PREFIX = "whsec_"


def _key_in(secret: str) -> bytes:
    with suppress(ValueError):
        encoded = secret.strip().removeprefix(PREFIX).rstrip("=")
        key = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        if key and secret.strip().startswith(PREFIX):
            return key
    raise ValueError(
        f"a webhook's secret is {PREFIX} and base64; "
        f"make one with: echo {PREFIX}$(openssl rand -base64 32)"
    )


def _checked(secret: str) -> str:
    _key_in(secret)
    return secret


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST would arrive without its body, and count as delivered."""

    def redirect_request(self, *_args: Any, **_options: Any) -> None:
        return None


class Webhook:
    """Posts each event of the feed as JSON, with a Standard Webhooks signature."""

    class Params(Section):
        """Where to post, and the key to sign with."""

        url: WebUrl = Field(description="The receiver. Any 2xx answer counts as delivered.")
        secret: Annotated[str, AfterValidator(_checked), Secret()] = Field(
            description="The signing key: `whsec_` and base64."
        )

    def __init__(self, params: Params) -> None:
        self._url, self._key = params.url, _key_in(params.secret)
        self._opener = build_opener(_NoRedirects)

    @staticmethod
    def describe(params: Params) -> str:
        """Leave out the path, where some receivers keep a token."""
        return f"webhook {urlsplit(params.url).netloc.rpartition('@')[2]}"

    def send(self, event: FeedEvent) -> None:
        body = json.dumps(asdict(event)).encode()
        message_id, now = f"msg_{sha256(body).hexdigest()[:32]}", str(int(time.time()))
        signature = hmac.digest(self._key, f"{message_id}.{now}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "User-Agent": f"crawlpolicy/{__version__}",
            "webhook-id": message_id,
            "webhook-timestamp": now,
            "webhook-signature": f"v1,{b64encode(signature).decode()}",
        }
        try:
            self._opener.open(Request(self._url, body, headers), timeout=TIMEOUT_SECONDS).close()
        except HTTPError as error:
            error.close()
            raise OSError(f"it answered {error.code} to the event for {event.url}") from None
