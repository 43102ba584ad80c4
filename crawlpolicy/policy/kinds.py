"""The `{kind, params}` entries, and the kinds that this and other packages provide."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any, ClassVar

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from crawlpolicy.policy.base import Section
from crawlpolicy.policy.errors import SectionError
from crawlpolicy.policy.seeds import SeedParams
from crawlpolicy.policy.source.lines import SourceMap, line_of
from crawlpolicy.text import quoted, suggestion

# Each line is what another package would write as an entry point. A class is imported on first use.
BUILT_IN: Mapping[str, Mapping[str, str]] = {
    "seeds": {
        "static_list": "crawlpolicy.scope.seeds:StaticList",
        "sitemap": "crawlpolicy.scope.seeds:Sitemap",
        "llms_txt": "crawlpolicy.scope.seeds:LlmsTxt",
        "access_log": "crawlpolicy.scope.seeds:AccessLog",
        "host_labels": "crawlpolicy.scope.seeds:HostLabels",
        "host_labels_sitemap": "crawlpolicy.scope.seeds:HostLabelsSitemap",
    },
    "filters": {
        "regex_patterns": "crawlpolicy.scope.filters:RegexPatterns",
        "url_patterns": "crawlpolicy.scope.filters:UrlPatterns",
        "exclude": "crawlpolicy.scope.filters:Exclude",
        "max_depth": "crawlpolicy.scope.filters:MaxDepth",
        "budget": "crawlpolicy.scope.filters:Budget",
        "robots_txt": "crawlpolicy.scope.filters:RobotsTxt",
        "recrawl": "crawlpolicy.scope.filters:Recrawl",
        "host_labels": "crawlpolicy.scope.filters:HostLabelFilter",
        "url_labels": "crawlpolicy.scope.filters:LabelFilter",
    },
    "rankers": {
        "breadth": "crawlpolicy.scope.rankers:Breadth",
        "depth": "crawlpolicy.scope.rankers:Depth",
        "page_rank": "crawlpolicy.scope.rankers:PageRank",
    },
    "mutators": {
        "sanitize": "crawlpolicy.scope.mutators:Sanitize",
    },
    "destinations": {
        "s3": "crawlpolicy.delivery.s3:S3",
        "webhook": "crawlpolicy.delivery.webhook:Webhook",
    },
}
A_SEED = "{kind: static_list, params: {urls: https://example.com/}}"
_EXAMPLES = {
    "seeds": A_SEED,
    "filters": "{kind: max_depth, params: {max_depth: 3}}",
    "rankers": "{kind: depth}",
    "mutators": "{kind: sanitize, params: {strip_query: true}}",
    "destinations": "{kind: s3, params: {url: s3://bucket/kb}}",
}


def _entry_points(group: str) -> dict[str, metadata.EntryPoint]:
    return _scan(group, tuple(sys.path))


@cache
def _scan(group: str, _path: tuple[str, ...]) -> dict[str, metadata.EntryPoint]:
    # Scanning reads the metadata of every installed package, so built-in kinds never get here.
    return {point.name: point for point in metadata.entry_points(group=f"crawlpolicy.{group}")}


def kinds_of(group: str) -> list[str]:
    """Name a group's kinds: the built-in ones, then those of other packages."""
    return list(dict.fromkeys([*BUILT_IN[group], *sorted(_entry_points(group))]))


def plugin(group: str, kind: str) -> type[Any]:
    """Return the class of a kind, built in or from another package, or raise ValueError."""
    noun = f"{group.removesuffix('s')} {quoted(kind)}"
    target = BUILT_IN[group].get(kind)
    point = metadata.EntryPoint(kind, target, group) if target else _entry_points(group).get(kind)
    if point is None:
        raise ValueError(f"unknown {noun}; {suggestion(kind, kinds_of(group))}")
    try:
        loaded: type[Any] = point.load()
    except Exception as error:
        raise ValueError(f"the {noun} cannot be loaded from {point.value}: {error!r}") from error
    base = SeedParams if group == "seeds" else Section
    params = getattr(loaded, "Params", None)
    if not (isinstance(params, type) and issubclass(params, base)):
        raise ValueError(f"the {noun} needs {point.value}.Params to subclass {base.__name__}")
    return loaded


def params_model(group: str, kind: str) -> type[Section]:
    model: type[Section] = plugin(group, kind).Params
    return model


class Entry(Section):
    """A kind with its parameters."""

    group: ClassVar[str]

    kind: str = Field(description="Which kind this is.")
    params: SerializeAsAny[Section] = Field(description="The parameters of that kind.")

    def build(self) -> Any:
        """Make the seed, filter, ranker, mutator or destination that this entry describes."""
        return plugin(self.group, self.kind)(self.params)

    @classmethod
    def _homes_of(cls, key: str) -> list[str]:
        models = (params_model(cls.group, kind) for kind in BUILT_IN[cls.group])
        is_param = any(key in model.model_fields for model in models)
        return ["params"] if is_param else []

    @classmethod
    def _example(cls) -> str:
        return _EXAMPLES[cls.group]

    @model_validator(mode="before")
    @classmethod
    def _params_may_be_omitted(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("params") is None:
            source_line = line_of(data)
            return SourceMap({**data, "params": SourceMap({}, source_line)}, source_line)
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

    params: SerializeAsAny[SeedParams] = Field(description="The parameters of that kind.")


class FilterEntry(Entry):
    """A test that each URL must pass."""

    group = "filters"


class RankerEntry(Entry):
    """The order in which URLs are fetched."""

    group = "rankers"


class MutatorEntry(Entry):
    """A change that is made to each URL before the filters see it."""

    group = "mutators"


class DestinationEntry(Entry):
    """A place that gets every addition, change and removal of a document."""

    group = "destinations"

    def identity(self) -> str:
        """Tell destinations apart. One with another credential is still the same place."""
        params = self.params
        secret = {name for name in type(params).model_fields if params._secret(name)}
        return f"{self.kind} {params.model_dump_json(exclude=secret, exclude_defaults=True)}"

    def label(self) -> str:
        """Name it in reports."""
        describe = getattr(plugin(self.group, self.kind), "describe", None)
        return str(describe(self.params)) if describe else self.kind
