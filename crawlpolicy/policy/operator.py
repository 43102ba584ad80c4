"""The operator's settings, which stand above every policy."""

import os
from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError

from crawlpolicy.policy.base import Section
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.places import Place
from crawlpolicy.policy.units import Duration, Limit

PREFIX = "CRAWLPOLICY_"


class Operator(Section):
    """Each field is the setting `CRAWLPOLICY_` and its name in capitals."""

    db: str = Field(default="sqlite:///.crawlpolicy/store.db", repr=False)
    enabled: bool = True
    max_concurrency: Limit | None = None
    min_delay: Duration | None = None
    max_load: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_pages: Limit | None = None


def read_operator(settings: Mapping[str, Any] = os.environ) -> Operator:
    values = {}
    for name in Operator.model_fields:
        setting = PREFIX + name.upper()
        if (value := settings.get(setting)) not in (None, ""):
            values[name] = _checked(name, setting, str(value).strip())
    return Operator.model_validate(values)


def _checked(name: str, setting: str, value: str) -> str:
    try:
        Operator.model_validate({name: value})
    except ValidationError as error:
        problems = Operator.problems_in(error, Place())
        raise PolicyError(
            Problem(setting, problem.message.removeprefix(f"{name}: ")) for problem in problems
        ) from None
    return value
