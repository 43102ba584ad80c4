"""The operator's settings, which override every policy."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field, ValidationError

from crawlpolicy.policy.base import Section
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.fields import Duration, Limit
from crawlpolicy.policy.source.lines import SourceLine

PREFIX = "CRAWLPOLICY_"


class Operator(Section):
    """The operator's settings. Each field is read from `CRAWLPOLICY_` and its name in capitals."""

    db: str = Field(default="sqlite:///.crawlpolicy/store.db", repr=False)
    enabled: bool = True
    max_concurrency: Limit | None = None
    min_delay: Duration | None = None
    max_load: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_parallel_runs: Limit = 3
    keep_maps: Limit = 5
    keep_runs: Limit | None = None
    token: str | None = Field(default=None, repr=False)
    scrapyd: str | None = Field(default=None, repr=False)
    scrapyd_project: str = "crawlpolicy"
    max_pages: Limit | None = None


def read_operator(settings: Mapping[str, Any] = os.environ) -> Operator:
    given = {name: settings.get(PREFIX + name.upper()) for name in Operator.model_fields}
    # From whoever sent the job. The node's own address for the store comes first.
    given["db"] = given["db"] or settings.get(f"{PREFIX}SENDERS_DB")
    values = {name: str(value).strip() for name, value in given.items() if value not in (None, "")}
    if problems := [problem for each in values.items() for problem in _problems_of(*each)]:
        raise PolicyError(problems)
    return Operator.model_validate(values)


def _problems_of(name: str, value: str) -> Iterator[Problem]:
    try:
        Operator.model_validate({name: value})
    except ValidationError as error:
        for problem in Operator.problems_in(error, SourceLine()):
            yield Problem(PREFIX + name.upper(), problem.message.removeprefix(f"{name}: "))
