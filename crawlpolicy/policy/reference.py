"""Writes docs/policy-reference.md from the models: `python -m crawlpolicy.policy.reference`."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import WithJsonSchema
from pydantic.fields import FieldInfo

from crawlpolicy.policy.base import Section, sections_in
from crawlpolicy.policy.kinds import BUILT_IN, Entry, params_model
from crawlpolicy.policy.schema import Policy

PAGE = Path("docs/policy-reference.md")

_PLAIN_TYPES: dict[object, str] = {str: "text", int: "integer", float: "number", bool: "boolean"}
_UNITS: dict[str | None, dict[str, float]] = {
    "duration": {"d": 86_400, "h": 3600, "m": 60, "s": 1},
    "share": {"%": 0.01},
    "size": {"MB": 10**6, "kB": 10**3, "B": 1},
}

_INTRODUCTION = """\
# Policy reference

<!-- Written by `python -m crawlpolicy.policy.reference`. Edit the models, not this page. -->

A policy is a YAML file of the sections below, which may also stand under one `config:` key. Only
`seeds` is required. All errors of a file are reported together, each with its line.

```yaml
seeds:
  - kind: sitemap
    params: {urls: "${site:-https://example.com}/sitemap.xml", limit: 500}
filters:
  - kind: url_patterns
    params: {deny: /cart/*}
impact:
  - {site: "*", concurrency: 2, delay: 250ms}
```

## Values

| Type | Written as |
|---|---|
| duration | Seconds, or with the units `us`, `ms`, `s`, `m`, `h` and `d`: `250ms`, `1h30m` |
| size | Bytes, or with `kB`, `MB`, `GB` (powers of 1,000) or `KiB`, `MiB`, `GiB` (of 1,024) |
| share | `10%` or `0.1` |
| text | Kept as typed, so `NO`, `007` and `1.10` need no quotes |
| list | A YAML list, or one value in its place |

A key without a value has its default.

## Variables and credentials

`${NAME}` and `${NAME:-default}` in a value are filled from the `-a NAME=VALUE` arguments, then
from Scrapy's settings, then from the environment. The default also stands in for an empty value.
Inside `[ ]` or `{ }` a variable needs quotes, and `$${` is a literal `${`. Where a slash
follows a variable, the value's own final slash is dropped.

A header or variable with a name like `Authorization`, `Cookie`, `API_KEY`, `token`, `secret` or
`password` holds a credential, as does any variable that fills such a header. A run stores its
policy and arguments with `***` in their place, so keep credentials in the environment.

## URL lists

A seed's `file` has one URL a line, or is a table whose columns are separated by commas, semicolons,
tabs or `|`. If several columns hold URLs, head the one to crawl `url`. Title rows, blank lines and
lines that start with `#` are passed over. Outside a table, write a space in a URL's path as `%20`.
Like a policy, the file may be UTF-8, UTF-16, UTF-32 or Windows-1252. A file in another
8-bit encoding, or in a mix of two, is misread as Windows-1252 or refused; save it as UTF-8.

[Guarantees and limits](limits.md#policies-and-url-lists) says how large both may be.

## Kinds from other packages

Seeds, filters, the ranker, mutators and destinations are `{kind, params}` entries. A package adds a
kind with an entry point in the group `crawlpolicy.seeds`, `crawlpolicy.filters`,
`crawlpolicy.rankers`, `crawlpolicy.mutators` or `crawlpolicy.destinations`.
It names a class whose `Params` attribute subclasses
`crawlpolicy.policy.base.Section`, or for a seed `crawlpolicy.policy.seeds.SeedParams`."""


def render() -> str:
    blocks = [_INTRODUCTION, "## Sections", _table(Policy)]
    described: set[type[Section]] = set()
    for name, field in Policy.model_fields.items():
        for model in sections_in(field.annotation):
            blocks += [f"## {name}", *_describe(model, described)]
    return "\n\n".join(blocks) + "\n"


def _describe(model: type[Section], described: set[type[Section]]) -> Iterator[str]:
    described.add(model)
    yield inspect.cleandoc(model.__doc__ or "")
    if issubclass(model, Entry):
        for kind in BUILT_IN[model.group]:
            yield f"### {kind}"
            yield from _describe(params_model(model.group, kind), described)
        return
    if model.model_fields:
        yield _table(model)
    for field in model.model_fields.values():
        for part in sections_in(field.annotation):
            if part not in described:
                yield f"#### {part.__name__}"
                yield from _describe(part, described)


def _table(model: type[Section]) -> str:
    rows = ["| Key | Type | Default | Meaning |", "|---|---|---|---|"]
    for name, field in model.model_fields.items():
        keys = [name, *(other for other, meant in model.synonyms.items() if meant == name)]
        written = _unit(field.metadata) or _type(field.annotation)
        cells = [
            " or ".join(f"`{key}`" for key in keys),
            written,
            _default(field),
            field.description,
        ]
        rows.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(rows)


def _unit(metadata: list[object]) -> str | None:
    schemas = (mark.json_schema for mark in metadata if isinstance(mark, WithJsonSchema))
    return next((str(schema["title"]) for schema in schemas if schema), None)


def _type(annotation: object) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _unit(list(arguments[1:])) or _type(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(_type(option) for option in arguments if option is not NoneType)
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in arguments)
    if origin is tuple:
        return f"list of {_type(arguments[0])}".replace("of mapping", "of mappings")
    if origin is dict:
        return f"mapping of names to {_type(arguments[1])}"
    if annotation in _PLAIN_TYPES:
        return _PLAIN_TYPES[annotation]
    model = next(sections_in(annotation))
    if issubclass(model, Entry):
        return "`{kind, params}`"
    if any(model in sections_in(field.annotation) for field in Policy.model_fields.values()):
        return "mapping"
    return f"[{model.__name__}](#{model.__name__.lower()})"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, "", (), {}):
        return ""
    for unit, size in _UNITS.get(_unit(field.metadata), {}).items():
        if field.default % size == 0 or size <= 1:
            return f"`{field.default / size:g}{unit}`"
    return f"`{field.default if isinstance(field.default, str) else json.dumps(field.default)}`"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
