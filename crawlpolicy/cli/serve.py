"""`crawlpolicy serve`"""

import logging
import os
import re
import secrets
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from crawlpolicy.cli.options import Commands, open_store, pairs
from crawlpolicy.errors import UsageError
from crawlpolicy.text import printable, quoted

TOKEN = "CRAWLPOLICY_TOKEN"


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8765,
    policies: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of policies to show and schedule.")
    ] = Path("policies"),
    variables: Annotated[
        list[str] | None,
        typer.Option("-a", "--arg", metavar="NAME=VALUE", help="Hand policies a variable."),
    ] = None,
    env: Annotated[
        list[str] | None,
        typer.Option("--env", metavar="NAME", help="Hand policies an environment variable."),
    ] = None,
) -> None:
    """Start due and queued runs, and serve the dashboard, the API and the metrics."""
    from crawlpolicy.dashboard import server
    from crawlpolicy.dashboard.app import create_app
    from crawlpolicy.operations.policies import PolicyService
    from crawlpolicy.policy.operator import read_operator
    from crawlpolicy.runs.policy_folder import PolicyFolder
    from crawlpolicy.scheduler.scheduler import RunScheduler

    operator = read_operator()
    token = _checked(operator.token or secrets.token_urlsafe(32))
    # Runs inherit our environment, and policies fill their variables from it.
    os.environ.pop(TOKEN, None)
    if policies.exists() and not policies.is_dir():
        raise UsageError(f"--policies takes a folder, and {quoted(policies)} is a file")
    policy_folder = PolicyFolder(
        policies, {**{name: _value_of(name) for name in env or ()}, **pairs(variables)}
    )
    # A stored run's policy, which pruning reads again, is filled from the environment alone.
    os.environ.update(policy_folder.environment)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger(RunScheduler.__module__).setLevel(logging.INFO)
    with server.listen(host, port) as listener, open_store(create=True) as store:
        scheduler = RunScheduler(store, policy_folder, operator)
        service = PolicyService(store, policy_folder, operator, scheduler.start_in_background)
        greeting = (
            f"Serving the policies in {printable(str(policy_folder.folder))}. Open:\n\n"
            f"  {server.origin_of(listener)}/?token={quote(token, safe='')}\n\n"
            "Ctrl-C ends the dashboard and the schedule. Runs that have started go on."
        )
        app = create_app(service, token, listener.getsockname()[1])
        server.run(app, scheduler, listener, greeting)


def _checked(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise UsageError(f"{TOKEN} must fit in a header: ASCII, without spaces")
    return token


def _value_of(name: str) -> str:
    if name == TOKEN:
        raise UsageError(f"{TOKEN} is never handed to a policy")
    if "=" in name:
        raise UsageError("--env takes a name alone; for a name and its value, use -a NAME=VALUE")
    if name not in os.environ:
        raise UsageError(f"--env {quoted(name)} is not set in the environment")
    return os.environ[name]


COMMANDS: Commands = {"serve": serve}
