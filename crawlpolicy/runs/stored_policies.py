"""The policy that a run was started with, for starting it again."""

from pathlib import Path

from crawlpolicy.exits import Refused
from crawlpolicy.policy.confinement import is_confined
from crawlpolicy.policy.schema import PolicySource
from crawlpolicy.policy.variables import REDACTED
from crawlpolicy.store.runs import RunRow


def arguments_for(run: RunRow) -> dict[str, str]:
    """Return spider arguments. Credentials were not stored: they come from the environment."""
    if run.policy_path and Path(run.policy_path).is_file():
        source = run.policy_path
    elif is_confined(run.policy_text):
        raise Refused(f"the policy file {run.policy_path} is gone")
    else:
        source = whole_text(run.policy_text)
    kept = {name: value for name, value in run.arguments.items() if REDACTED not in value}
    return {**kept, "policy": source}


def check_can_start_again(source: PolicySource) -> None:
    if source.path is None:
        whole_text(source.text)


def whole_text(stored: str) -> str:
    if f'"{REDACTED}"' in stored:
        raise Refused(
            "a credential is written into the policy, and is never stored; "
            "write it as a variable, such as ${PASSWORD}, and set that in the environment"
        )
    return stored
