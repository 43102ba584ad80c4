"""From a path, a shipped policy's name or YAML text to a checked policy."""

import hashlib
import json
import os
from collections import ChainMap
from collections.abc import Collection, Mapping
from contextlib import suppress
from importlib import resources
from importlib.resources.abc import Traversable
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crawlpolicy.policy import secrets as credentials
from crawlpolicy.policy.base import LoadContext
from crawlpolicy.policy.errors import PolicyError, Problem
from crawlpolicy.policy.kinds import A_SEED
from crawlpolicy.policy.limits import MAX_POLICY_BYTES
from crawlpolicy.policy.placeholders import Placeholder, fill, is_distinct
from crawlpolicy.policy.schema import Policy, PolicySource
from crawlpolicy.policy.source.files import plain_lines, read_text, too_large
from crawlpolicy.policy.source.lines import FAULTY, SourceLine, SourceMap
from crawlpolicy.policy.source.sandbox import granted, is_sandboxed
from crawlpolicy.policy.source.variables import REDACTED, Variables
from crawlpolicy.policy.source.yaml import DocumentReader
from crawlpolicy.text import is_utf8, printable, suggestion
from crawlpolicy.urls import host_of, with_https

INLINE = "<inline>"
_A_SEED = f"seeds: [{A_SEED}]"
_IF_TOO_LARGE = "keep long URL lists in a file of their own"


def load_policy(
    source: str,
    arguments: Mapping[str, str] = {},
    fallback: Mapping[str, Any] = os.environ,
    *,
    need_seeds: bool = True,
) -> Policy:
    """Load a file, a policy shipped in the package, or the YAML itself, or raise PolicyError.

    Variables are filled from `arguments`, then from `fallback`.
    """
    text, label, path = _text_of(source)
    return parse_policy(
        text, label=label, path=path, arguments=arguments, fallback=fallback, need_seeds=need_seeds
    )


def load_receivers(
    source: str, arguments: Mapping[str, str] = {}, fallback: Mapping[str, Any] = os.environ
) -> Policy | None:
    """Load a policy that has receivers. If it has mistakes, load only `name` and `notify`."""
    for only in (None, ("name", "notify")):
        with suppress(PolicyError):
            text, label, path = _text_of(source)
            if "notify" not in text:
                return None
            policy = parse_policy(
                text, label=label, path=path, arguments=arguments, fallback=fallback, only=only
            )
            return policy if policy.notify else None
    return None


def _text_of(source: str) -> tuple[str, str, Path | None]:
    """Return the text, its label and its file."""
    text, label = source, INLINE
    if path := _local_file(source):
        text, label = _read(path), printable(path.name)
    elif not ("\n" in source or ": " in source or source.lstrip().startswith("{")):
        shipped = _shipped(source)
        text, label = _read(shipped), shipped.name
    return text, label, path


def parse_policy(
    text: str,
    *,
    label: str = INLINE,
    path: Path | None = None,
    arguments: Mapping[str, str] = {},
    fallback: Mapping[str, Any] = os.environ,
    need_seeds: bool = True,
    only: Collection[str] | None = None,
) -> Policy:
    """Check YAML text. `label` names it in errors; `path` is its file, if it has one.

    With `only`, the other sections and their mistakes are left out.
    """
    if len(text) > MAX_POLICY_BYTES:
        raise PolicyError([Problem(label, too_large(MAX_POLICY_BYTES, _IF_TOO_LARGE))])
    path = path.absolute() if path else None
    _require_utf8(label, text, path, arguments)
    is_confined = is_sandboxed(text)
    others = {} if is_confined else fallback
    variables = Variables(arguments, ChainMap(granted(fallback), others))  # type: ignore[arg-type]
    folder = path.parent if path else Path.cwd()
    given = {*arguments.values(), *map(str, granted(fallback).values())}
    context = LoadContext(folder, is_confined, variables=variables.used, given_values=given)
    reader = DocumentReader(plain_lines(text), label, variables)
    try:
        policy = _named(_validate(reader, label, context, only, need_seeds=need_seeds), label)
    except PolicyError as error:
        secrets = _secrets(context, variables, arguments)
        raise PolicyError(
            Problem(problem.at, credentials.redact(problem.message, secrets))
            for problem in sorted(dict.fromkeys(error.problems), key=_by_line)
        ) from None
    secrets = _secrets(context, variables, arguments)
    safe_text = credentials.redact_yaml(plain_lines(text), context.credentials)
    safe_arguments = {
        name: safe_text if value == text else credentials.redact_argument(value, secrets)
        for name, value in arguments.items()
    }
    fingerprint = _fingerprint(policy, secrets, context.placeholders)
    return policy.with_source(
        PolicySource(
            label,
            path,
            context.folder,
            safe_text,
            safe_arguments,
            secrets,
            fingerprint,
            dict(variables.used),
            (*context.placeholders, *_other_placeholders(policy, context, secrets)),
        )
    )


def _require_utf8(label: str, text: str, path: Path | None, arguments: Mapping[str, str]) -> None:
    """A run stores all of these as text."""
    faults = {
        f"the path {printable(str(path))} is not UTF-8; rename the file or its folder": str(path),
        "the policy is not UTF-8": text,
    } | {
        f"the argument {printable(name)} is not UTF-8": f"{name}{value}"
        for name, value in arguments.items()
    }
    for fault, value in faults.items():
        if not is_utf8(value):
            raise PolicyError([Problem(label, fault)])


def _local_file(source: str) -> Path | None:
    try:
        path = Path(source).expanduser().absolute()
        return path if path.exists() and not path.is_dir() else None
    except (OSError, RuntimeError):  # Inline YAML is often too long to be a file's name.
        return None


def _read(file: Traversable) -> str:
    try:
        return read_text(file, MAX_POLICY_BYTES, _IF_TOO_LARGE)
    except ValueError as error:
        raise PolicyError([Problem(printable(file.name), str(error))]) from None


def shipped_name(source: str) -> str | None:
    """Return the name of the shipped policy that `load_policy` would take for this source."""
    name = _stem(source)
    return name if name in _shipped_files() and not _local_file(source) else None


def _stem(source: str) -> str:
    return source.removeprefix("policies/").removesuffix(".yaml")


def _shipped_files() -> dict[str, Traversable]:
    try:
        files = list(resources.files("crawlpolicy.policies").iterdir())
    except ModuleNotFoundError:
        files = []
    return {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}


def _shipped(source: str) -> Traversable:
    shipped, name = _shipped_files(), _stem(source)
    if name in shipped:
        return shipped[name]
    message = "no such file"
    if shipped:
        message += f", and no shipped policy has that name; {suggestion(name, sorted(shipped))}"
    raise PolicyError([Problem(printable(credentials.redact_argument(source, ())), message)])


def _validate(
    reader: DocumentReader,
    label: str,
    context: LoadContext,
    only: Collection[str] | None,
    *,
    need_seeds: bool,
) -> Policy:
    data = reader.read()
    problems = reader.problems
    if isinstance(data, SourceMap) and "config" in data:
        beside = "stands beside config; put all sections under it, or none"
        problems += [
            Problem(data.source_line.find(key).at, f"this key {beside}")
            for key in data
            if key != "config"
        ]
        data = data["config"]
    if data is None:
        data = SourceMap({}, SourceLine(f"{label}:1"))
    if not isinstance(data, SourceMap):
        wrong = Problem(f"{label}:1", f"a policy is a mapping of sections, such as {_A_SEED}")
        raise PolicyError(problems if data is FAULTY else [*problems, wrong])
    if only is not None:
        data, problems = SourceMap({k: data[k] for k in only if k in data}, data.source_line), []
    elif need_seeds and not data.get("seeds"):
        problems.append(
            Problem(data.source_line.find("seeds").at, f"a seed is needed, as in {_A_SEED}")
        )
    try:
        policy = Policy.model_validate(data, context=context)
    except ValidationError as error:
        raise PolicyError([*problems, *Policy.problems_in(error, data.source_line)]) from None
    if problems:
        raise PolicyError(problems)
    return policy


def _by_line(problem: Problem) -> tuple[str, int]:
    file, _, line = problem.at.rpartition(":")
    return (file, int(line)) if line.isdecimal() else (problem.at, 0)


def _named(policy: Policy, label: str) -> Policy:
    if policy.name:
        return policy
    if label != INLINE:
        name = Path(label).stem
    else:
        name = host_of(policy.listed[0].url) if policy.listed else "inline"
    return policy.model_copy(update={"name": name})


def _secrets(
    context: LoadContext, variables: Variables, arguments: Mapping[str, str]
) -> frozenset[str]:
    fillers = {name for found in context.credentials for name in found.source_line.variables}
    fillers |= {placeholder.name for placeholder in context.placeholders}
    values = [found.value for found in context.credentials if not found.is_setting]
    values += [
        value
        for name, value in (*variables.used, *arguments.items())
        if name in fillers or credentials.looks_secret(name)
    ]
    return frozenset(value.strip() for value in values) - {"", REDACTED}


def _other_placeholders(
    policy: Policy, context: LoadContext, secrets: frozenset[str]
) -> list[Placeholder]:
    """Name the credentials that are in no seed's URL, for a site that puts them in its links."""
    names = {found.value: f"secret.{n}" for n, found in enumerate(context.credentials, 1)}
    names |= {value: name for name, value in sorted(context.variables)}
    distinct = set(filter(is_distinct, secrets)) - {each.value for each in context.placeholders}
    if not distinct:
        return []
    origins = {each for origin in policy.listed.origins for each in with_https(origin)}
    in_seeds = {each.name for each in context.placeholders}
    return [
        Placeholder(names[value], value, origins)
        for value in sorted(distinct, key=lambda value: (-len(value), value))
        if value in names and names[value] not in in_seeds
    ]


def _fingerprint(policy: Policy, secrets: frozenset[str], placeholders: list[Placeholder]) -> str:
    def masked(value: object) -> object:
        if isinstance(value, dict):
            return {key: masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [masked(item) for item in value]
        return credentials.redact(value, secrets) if isinstance(value, str) else value

    # Without the defaults, a release that adds a key leaves every fingerprint as it was.
    settings = masked(
        policy.model_dump(
            mode="json", exclude_defaults=True, exclude={"name", "schedule", "notify"}
        )
    )
    # It is the hash of the JSON for [settings, "one URL a line"], which is never built whole.
    digest = hashlib.sha256(json.dumps([settings, ""], sort_keys=True).removesuffix('"]').encode())
    urls, start = (fill(url, placeholders) for url in policy.listed.urls()), ""
    while lines := "\n".join(islice(urls, 100)):
        digest.update(json.dumps(masked(start + lines))[1:-1].encode())
        start = "\n"
    digest.update(b'"]')
    return digest.hexdigest()
