"""The operator's settings, which stand above every policy."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

DEFAULT_DB = "sqlite:///.crawlpolicy/store.db"


@dataclass(frozen=True, slots=True)
class Operator:
    db: str = DEFAULT_DB


def read_operator(settings: Mapping[str, Any] = os.environ) -> Operator:
    return Operator(str(settings.get("CRAWLPOLICY_DB") or DEFAULT_DB))
