"""The policy that a run was started with, for starting it again."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawlpolicy.errors import Conflict, ExpectedError
from crawlpolicy.policy.loading import INLINE, load_policy, load_receivers, parse_policy
from crawlpolicy.policy.schema import Policy, PolicySource
from crawlpolicy.policy.source.sandbox import is_sandboxed
from crawlpolicy.policy.source.variables import REDACTED
from crawlpolicy.runs.lookup import latest_run
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.runs import RunRow


def arguments_for(run: RunRow) -> dict[str, str]:
    """Return spider arguments. Credentials were not stored: they come from the environment."""
    if run.policy_path and Path(run.policy_path).is_file():
        source = run.policy_path
    elif is_sandboxed(run.policy_text):
        raise Conflict(f"the policy file {run.policy_path} is gone")
    else:
        source = whole_text(run.policy_text)
    kept = {name: value for name, value in run.arguments.items() if REDACTED not in value}
    return {**kept, "policy": source}


def policy_of(run: RunRow, settings: Mapping[str, Any] = os.environ) -> Policy:
    """Load the run's policy file if this machine has it, and else the stored copy."""
    arguments = arguments_for(run)
    source = arguments.pop("policy")
    if source == run.policy_path:
        return load_policy(source, arguments, settings)
    label = Path(run.policy_path).name if run.policy_path else INLINE
    policy = parse_policy(source, label=label, arguments=arguments, fallback=settings)
    return policy.model_copy(update={"name": run.policy})


def receivers_of(run: RunRow) -> Policy | None:
    """Return as much of the run's policy as is needed to notify, if it has receivers."""
    arguments = arguments_for(run)
    policy = load_receivers(arguments.pop("policy"), arguments)
    return policy.model_copy(update={"name": run.policy}) if policy else None


def check_can_start_again(source: PolicySource) -> None:
    if source.path is None:
        whole_text(source.text)


def whole_text(stored: str) -> str:
    """Return the stored text, or raise Conflict if a credential was redacted from it."""
    if f'"{REDACTED}"' in stored:
        raise Conflict(
            "a credential is written into the policy, and is never stored; "
            "write it as a variable, such as ${PASSWORD}, and set that in the environment"
        )
    return stored


def last_policy(store: Store, name: str, variables: Mapping[str, str] = {}) -> Policy | None:
    """Return the policy that a name last ran with, if it still loads here."""
    with store.read() as connection:
        run = latest_run(connection, name)
    try:
        return policy_of(replace(run, arguments={**run.arguments, **variables})) if run else None
    except ExpectedError:
        return None
