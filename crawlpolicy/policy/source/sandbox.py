"""The sandbox for a policy that was saved from a browser: it limits variables and files.

The mark is a line of the file, so the sandbox applies whoever runs the policy. Only someone who can
edit the file in another way can remove it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crawlpolicy.text import quoted

MARK = "# confined: saved from the dashboard, so it may use only serve's variables and this folder"
VARIABLE_PREFIX = "CRAWLPOLICY_VAR_"


def is_sandboxed(text: str) -> bool:
    return MARK in text


def without_mark(text: str) -> str:
    return text.replace(f"{MARK}\n", "").replace(MARK, "")


def with_mark(text: str) -> str:
    return f"{without_mark(text).rstrip()}\n{MARK}\n"


def granted(fallback: Mapping[str, Any]) -> dict[str, Any]:
    """Return the variables that the operator has handed over on purpose."""
    return {
        name.removeprefix(VARIABLE_PREFIX): fallback[name]
        for name in fallback
        if name.startswith(VARIABLE_PREFIX)
    }


def check_inside(folder: Path, path: str) -> None:
    try:
        is_inside = (folder / Path(path).expanduser()).resolve().is_relative_to(folder.resolve())
    except (OSError, RuntimeError, ValueError):
        is_inside = False
    if not is_inside:
        raise ValueError(
            f"{quoted(path)} is outside the policies' folder, "
            "which a policy from the dashboard cannot leave"
        )
