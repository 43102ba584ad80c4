"""The filters that go by labels."""

from collections.abc import Mapping
from typing import Protocol

from crawlpolicy.policy import filters
from crawlpolicy.scope.verdict import SEED_SOURCES, Candidate, Ruling
from crawlpolicy.urls import origin_of


class LabelSource(Protocol):
    def __call__(self, target: str, /) -> Mapping[str, str]:
        """Return the labels of an origin or a URL."""


def no_labels(_target: str, /) -> Mapping[str, str]:
    return {}


class UrlLabels:
    def __init__(self, params: filters.LabelFilter) -> None:
        self.labels_of: LabelSource = no_labels
        self._params = params

    def judge(self, candidate: Candidate) -> Ruling | None:
        labels = self.labels_of(self._target(candidate.url)).items()
        for key, maps in (("deny", self._params.deny), ("allow", self._params.allow)):
            for index, wanted in enumerate(maps):
                if wanted.items() <= labels:
                    detail = f"matches {key} " + " ".join(f"{k}={v}" for k, v in wanted.items())
                    return Ruling(key == "allow", detail, self._params.where(key, index))
        if self._params.allow and candidate.source not in SEED_SOURCES:
            return Ruling(False, "matches no allow entry", self._params.where("allow"))
        return None

    def _target(self, url: str) -> str:
        return url


class HostLabels(UrlLabels):
    def _target(self, url: str) -> str:
        return origin_of(url)
