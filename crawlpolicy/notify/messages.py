"""What a receiver is to be told, given what it knows and what has been found."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from crawlpolicy.notify.troubles import Findings, Trouble
from crawlpolicy.policy.sections.notify import NotifyEvent
from crawlpolicy.text import printable, shortened

LONGEST_LINE = 600


@dataclass(frozen=True, slots=True)
class Message:
    """A notification in plain text. The kinds are Apprise's."""

    title: str
    body: str
    kind: Literal["info", "success", "warning", "failure"]


def state_after(
    told: Collection[str], findings: Findings, when: Collection[NotifyEvent]
) -> set[Trouble]:
    """Return the troubles that stand, of those that a receiver follows."""
    follows_all = set(when) == {"recovered"}
    return {
        trouble
        for trouble in Trouble
        if (follows_all or trouble.event in when) and findings.get(trouble, trouble in told)
    }


def message_for(
    policy: str, told: Collection[str], findings: Findings, when: Collection[NotifyEvent]
) -> Message | None:
    """Return None if the state has not changed, or has in a way that the receiver leaves out."""
    state = state_after(told, findings, when)
    standing = [trouble for trouble in Trouble if trouble in state and trouble.event in when]
    new = [trouble for trouble in standing if trouble not in told]
    over = [trouble for trouble in Trouble if trouble in told and findings.get(trouble, "") is None]
    if not (new or (over and "recovered" in when and (standing or not state))):
        return None
    lines = [line for each in new for line in str(findings[each]).split("\n")]
    if lasting := [trouble for trouble in standing if trouble in told]:
        lines.append(f"Still: {', '.join(lasting)}.")
    if over:
        lines.append(f"Over: {', '.join(over)}.")
    body = "\n".join(shortened(printable(line), LONGEST_LINE) for line in lines)
    if not standing:
        return Message(f"crawlpolicy {policy}: recovered", body, "success")
    events = dict.fromkeys(trouble.event for trouble in new or standing)
    kind: Literal["failure", "warning"] = "failure" if "error" in events else "warning"
    return Message(f"crawlpolicy {policy}: {', '.join(events)}", body, kind)
