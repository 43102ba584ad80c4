"""The policy that a run was started with, for starting it again."""

import sys
from collections.abc import Mapping
from pathlib import Path

from crawlpolicy.exits import Refused
from crawlpolicy.policy.variables import REDACTED
from crawlpolicy.store.runs import RunRow


def arguments_for(run: RunRow) -> dict[str, str]:
    """Return spider arguments. Credentials were not stored: they come from the environment."""
    if run.policy_path and Path(run.policy_path).is_file():
        source = run.policy_path
    elif f'"{REDACTED}"' in run.policy_text:
        raise Refused(
            f"run {run.id} has no policy file, and its stored copy lacks a credential that was "
            "written into it; write that as a variable, such as ${PASSWORD}"
        )
    else:
        source = run.policy_text
    kept = {name: value for name, value in run.arguments.items() if REDACTED not in value}
    return {**kept, "policy": source}


def crawl_command(arguments: Mapping[str, str]) -> list[str]:
    """Return the command that runs the spider with these arguments, as a process of its own."""
    flags = [f"--arg={name}={value}" for name, value in arguments.items() if name != "policy"]
    return [sys.executable, "-m", "crawlpolicy", "run", *flags, "--", arguments["policy"]]
