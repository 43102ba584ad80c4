"""The states of URLs, runs, seeds and variants. Importing this costs no SQLAlchemy."""

from enum import StrEnum


class Status(StrEnum):
    """Where a URL stands in a run."""

    WAITING = "waiting"
    FETCHED = "fetched"
    REDIRECTED = "redirected"
    FAILED = "failed"
    SKIPPED = "skipped"
    BLOCKLISTED = "blocklisted"


VISITED = frozenset({Status.FETCHED, Status.REDIRECTED, Status.FAILED})


class RunStatus(StrEnum):
    """Where a run stands in its life cycle."""

    PENDING = "pending"
    PROCESSING = "processing"
    PAUSED = "paused"
    COMPLETED = "completed"
    ERROR = "error"
    CANCELLED = "cancelled"


UNFINISHED = frozenset({RunStatus.PENDING, RunStatus.PROCESSING, RunStatus.PAUSED})


class Pause(StrEnum):
    """Why a run is paused. `serve` resumes the first two, and a scheduled run's fault."""

    REST = "rest"
    CRASH = "crash"
    PERSON = "person"
    FAULT = "fault"


class KeepState(StrEnum):
    """Whether a run that keeps a cache warm meets `cache.require`, once its first pass is over."""

    WARM = "warm"
    COLD = "cold"


class Stage(StrEnum):
    """How far a seed or a variant has come."""

    NEW = "new"
    JUDGED = "judged"
    SEEDED = "seeded"
    DONE = "done"

    def has_reached(self, stage: "Stage") -> bool:
        order = list(Stage)
        return order.index(self) >= order.index(stage)
