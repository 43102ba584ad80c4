"""The command that tries a policy's receivers."""

import sys

import typer

from crawlpolicy.cli.options import Commands, PolicyFile, Variables, pairs
from crawlpolicy.errors import Exit, UsageError


def notify(policy: PolicyFile, variables: Variables = None) -> None:
    """Send a test message to each receiver under notify."""
    from crawlpolicy.notify.messages import Message
    from crawlpolicy.notify.sending import NotSent, send
    from crawlpolicy.policy.loading import load_policy

    loaded, has_failed = load_policy(policy, pairs(variables)), False
    if not loaded.notify:
        raise UsageError(
            f'{loaded.source.label} has no receiver; add notify: {{url: "${{NOTIFY_URL}}"}}'
        )
    for receiver in loaded.notify:
        body = f"This receiver is told of: {', '.join(receiver.when)}."
        try:
            send(receiver, Message(f"crawlpolicy {loaded.name}: test", body, "info"))
            print(f"{receiver.where('url')}: sent")
        except NotSent as error:
            print(error, file=sys.stderr)
            has_failed = True
    if has_failed:
        raise typer.Exit(Exit.ERROR)


COMMANDS: Commands = {"notify": notify}
