"""The `{kind, params}` entries, and the kinds that this and other packages provide."""

import sys
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from crawlpolicy.policy import filters, mutators, rankers, seeds
from crawlpolicy.policy.base import Section
from crawlpolicy.policy.errors import SectionError
from crawlpolicy.policy.source.lines import PlacedMap, place_of
from crawlpolicy.text import quoted, suggestion

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

BUILT_IN: Mapping[str, Mapping[str, type[Section]]] = {
    "seeds": {
        "static_list": seeds.StaticList,
        "sitemap": seeds.Sitemap,
        "host_labels": seeds.HostLabels,
        "host_labels_sitemap": seeds.HostLabelsSitemap,
    },
    "filters": {
        "regex_patterns": filters.RegexPatterns,
        "url_patterns": filters.UrlPatterns,
        "exclude": filters.Exclude,
        "max_depth": filters.MaxDepth,
        "budget": filters.Budget,
        "robots_txt": filters.RobotsTxt,
        "recrawl": filters.Recrawl,
        "host_labels": filters.LabelFilter,
        "url_labels": filters.LabelFilter,
    },
    "rankers": {
        "breadth": rankers.Breadth,
        "depth": rankers.Depth,
        "page_rank": rankers.PageRank,
    },
    "mutators": {
        "sanitize": mutators.Sanitize,
    },
}
A_SEED = "{kind: static_list, params: {urls: https://example.com/}}"
_EXAMPLES = {
    "seeds": A_SEED,
    "filters": "{kind: max_depth, params: {max_depth: 3}}",
    "rankers": "{kind: depth}",
    "mutators": "{kind: sanitize, params: {strip_query: true}}",
}


def _entry_points(group: str) -> dict[str, "EntryPoint"]:
    return _scan(group, tuple(sys.path))


@cache
def _scan(group: str, _path: tuple[str, ...]) -> dict[str, "EntryPoint"]:
    # Scanning reads the metadata of every installed package, so built-in kinds never get here.
    from importlib.metadata import entry_points

    return {point.name: point for point in entry_points(group=f"crawlpolicy.{group}")}


def kinds_of(group: str) -> list[str]:
    """Name a group's kinds: the built-in ones, then those of other packages."""
    return list(dict.fromkeys([*BUILT_IN[group], *sorted(_entry_points(group))]))


def plugin(group: str, kind: str) -> type[Any]:
    """Return the class that another package registered for a kind, or raise ValueError."""
    noun = f"{group.removesuffix('s')} {quoted(kind)}"
    point = _entry_points(group).get(kind)
    if point is None:
        raise ValueError(f"unknown {noun}; {suggestion(kind, kinds_of(group))}")
    try:
        loaded: type[Any] = point.load()
    except Exception as error:
        raise ValueError(f"the {noun} cannot be loaded from {point.value}: {error!r}") from error
    base = seeds.SeedParams if group == "seeds" else Section
    params = getattr(loaded, "Params", None)
    if not (isinstance(params, type) and issubclass(params, base)):
        raise ValueError(f"the {noun} needs {point.value}.Params to subclass {base.__name__}")
    return loaded


def params_model(group: str, kind: str) -> type[Section]:
    return BUILT_IN[group].get(kind) or plugin(group, kind).Params


class Entry(Section):
    """A kind with its parameters."""

    group: ClassVar[str]

    kind: str = Field(description="Which kind this is.")
    params: SerializeAsAny[Section] = Field(description="The parameters of that kind.")

    @classmethod
    def _homes_of(cls, key: str) -> list[str]:
        is_param = any(key in model.model_fields for model in BUILT_IN[cls.group].values())
        return ["params"] if is_param else []

    @classmethod
    def _example(cls) -> str:
        return _EXAMPLES[cls.group]

    @model_validator(mode="before")
    @classmethod
    def _params_may_be_omitted(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("params") is None:
            place = place_of(data)
            return PlacedMap({**data, "params": PlacedMap({}, place)}, place)
        return data

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        params_model(cls.group, kind)
        return kind

    @field_validator("params", mode="plain")
    @classmethod
    def _suit_the_kind(cls, params: Any, info: ValidationInfo) -> Section:
        if "kind" not in info.data:
            raise SectionError([])  # The kind's own error says it all.
        model = params_model(cls.group, info.data["kind"])
        return (
            params
            if isinstance(params, model)
            else model.model_validate(params, context=info.context)
        )


class SeedEntry(Entry):
    """Where the crawl starts."""

    group = "seeds"

    params: SerializeAsAny[seeds.SeedParams] = Field(description="The parameters of that kind.")


class FilterEntry(Entry):
    """A test that each URL must pass."""

    group = "filters"


class RankerEntry(Entry):
    """The order in which URLs are fetched."""

    group = "rankers"


class MutatorEntry(Entry):
    """A change that is made to each URL before the filters see it."""

    group = "mutators"
