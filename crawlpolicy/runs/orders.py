"""What a spider's arguments ask for."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from crawlpolicy.exits import Refused, UsageError
from crawlpolicy.policy.errors import quoted
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.policy.operator import Operator, read_operator
from crawlpolicy.policy.schema import Policy
from crawlpolicy.scope.checks import check_seeds

logger = logging.getLogger(__name__)

_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, slots=True)
class Order:
    policy: Policy
    operator: Operator
    restart: bool = False
    seeds_only: bool = False
    if_due: bool = False
    priority: int | None = None
    run_id: int | None = None
    """The queued run that this process was started for."""
    job: str | None = None

    @property
    def is_one_stint(self) -> bool:
        """Whether someone else will start a process again after a rest."""
        return self.if_due or self.run_id is not None


def read_order(spider_arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> Order:
    arguments = {name: str(value) for name, value in spider_arguments.items()}
    source = arguments.pop("policy", "")
    if not source:
        raise UsageError("name a policy, as in: scrapy crawl site -a policy=policies/prod.yaml")
    switches = {name: _switch(arguments, name) for name in ("restart", "seeds_only", "if_due")}
    priority, run_id = _number(arguments, "priority"), _number(arguments, "run_id")
    job = arguments.pop("_job", None)
    operator = enabled_operator(settings)
    policy = load_policy(source, arguments, settings)
    for warning in check_seeds(policy):
        logger.warning("%s", warning)
    return Order(policy, operator, **switches, priority=priority, run_id=run_id, job=job)


def enabled_operator(settings: Mapping[str, Any]) -> Operator:
    operator = read_operator(settings)
    if not operator.enabled:
        raise Refused("crawling is turned off here: CRAWLPOLICY_ENABLED is false")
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
