"""Reading a run's options from spider arguments and settings."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from crawlpolicy.errors import Conflict, UsageError
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.policy.operator import Operator, read_operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.checks import check_seeds
from crawlpolicy.text import quoted

logger = logging.getLogger(__name__)

MOST_WORKERS = 64
FOR_CALLS_ARGUMENT = "_calls"

_SWITCH_NAMES = ("restart", "seeds_only", "if_due", "join")
_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, slots=True)
class RunOptions:
    """The policy to run, the operator's limits, and how this process is to run it."""

    policy: Policy
    operator: Operator
    restart: bool = False
    seeds_only: bool = False
    if_due: bool = False
    priority: int | None = None
    run_id: int | None = None
    """The queued run that this process was started for."""
    job: str | None = None
    join: bool = False
    workers: int = 1
    for_calls: bool = False
    """Whether the process only serves `warm` calls, and has no run."""

    @property
    def exit_on_pause(self) -> bool:
        """Whether to exit when the run rests, since `serve` or cron will start a new process."""
        return self.if_due or (self.run_id is not None and not self.join)


def read_options(spider_arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> RunOptions:
    arguments = {name: str(value) for name, value in spider_arguments.items()}
    source = arguments.pop("policy", "")
    flags: dict[str, Any] = {name: _switch(arguments, name) for name in _SWITCH_NAMES}
    flags |= {name: _number(arguments, name) for name in ("priority", "run_id")}
    flags["for_calls"] = _switch(arguments, FOR_CALLS_ARGUMENT)
    flags["job"] = arguments.pop("_job", None) or settings.get("SHUB_JOBKEY")
    workers = checked_workers(_number(arguments, "workers"))
    operator = enabled_operator(settings)
    if source:
        policy = load_policy(source, arguments, settings)
    elif flags["run_id"]:
        policy = _policy_of_run(operator, flags["run_id"], settings)
    elif default := settings.get("CRAWLPOLICY_POLICY"):
        policy = load_policy(str(default), arguments, settings)
    else:
        raise UsageError("name a policy, as in: scrapy crawl site -a policy=policies/prod.yaml")
    for warning in check_seeds(policy):
        logger.warning("%s", warning)
    return RunOptions(policy, operator, workers=workers, **flags)


def _policy_of_run(operator: Operator, run_id: int, settings: Mapping[str, Any]) -> Policy:
    # Imported late: the add-on reads its settings here too, and has no store.
    from crawlpolicy.runs.lookup import run_numbered
    from crawlpolicy.runs.stored_policy import policy_of
    from crawlpolicy.store.database import existing_store

    with existing_store(operator.db) as store, store.read() as connection:
        return policy_of(run_numbered(connection, run_id), settings)


def enabled_operator(settings: Mapping[str, Any]) -> Operator:
    return require_enabled(read_operator(settings))


def checked_workers(workers: int | None) -> int:
    if workers is not None and not 1 <= workers <= MOST_WORKERS:
        raise UsageError(f"workers is a number from 1 to {MOST_WORKERS}, not {workers}")
    return workers or 1


def require_enabled(operator: Operator) -> Operator:
    if not operator.enabled:
        raise Conflict("crawling is turned off here: CRAWLPOLICY_ENABLED is false")
    return operator


def _switch(arguments: dict[str, str], name: str) -> bool:
    value = arguments.pop(name, "false")
    if value.lower() not in _SWITCHES:
        raise UsageError(f"-a {name} is true or false, not {quoted(value)}")
    return _SWITCHES[value.lower()]


def _number(arguments: dict[str, str], name: str) -> int | None:
    value = arguments.pop(name, None)
    if value is not None and not re.fullmatch(r"-?[0-9]{1,9}", value):
        raise UsageError(f"-a {name} is a whole number, not {quoted(value)}")
    return None if value is None else int(value)
