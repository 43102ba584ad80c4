"""Whom to tell when a policy needs a person."""

import re
from importlib.util import find_spec
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field, ValidationInfo

from crawlpolicy.policy.base import LoadContext, Many, Secret, Section

NotifyEvent = Literal["error", "held", "cold", "tripped", "recovered"]


def _apprise_url(url: str, info: ValidationInfo) -> str:
    context = LoadContext.of(info)
    # Apprise URLs can read local files, as templates and keys, and write to local services.
    if context.is_sandboxed and url not in context.given_values:
        raise ValueError(
            "a policy from the dashboard takes this whole from a variable of serve; write "
            '"${NOTIFY_URL}", and start serve with --env NOTIFY_URL'
        )
    if not re.fullmatch(r"[A-Za-z0-9]+://[^\x00-\x1f]*", url.strip()):
        raise ValueError("this is an Apprise URL, such as slack://… or, for a webhook, jsons://…")
    if find_spec("apprise") is None:
        raise ValueError(
            "this needs the notify extra; install it with `pip install 'crawlpolicy[notify]'`"
        )
    return url.strip()


def _not_empty(events: tuple[NotifyEvent, ...]) -> tuple[NotifyEvent, ...]:
    if not events:
        raise ValueError("name at least one event; for all of them, leave this out")
    return events


class Receiver(Section):
    """A service that gets one message for each change of the policy's state."""

    url: Annotated[str, AfterValidator(_apprise_url), Secret()] = Field(
        repr=False, description="An Apprise URL. It needs the `notify` extra."
    )
    when: Annotated[Many[NotifyEvent], AfterValidator(_not_empty)] = Field(
        default=get_args(NotifyEvent), description="What it is told of."
    )
