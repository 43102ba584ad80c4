"""Finding what a user has named: a policy, by its name or its file, or a run."""

import os
import re
from collections.abc import Mapping

from crawlpolicy.errors import NotFound, UsageError
from crawlpolicy.policy.addresses import clean_url
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import load_policy, shipped_name
from crawlpolicy.store.database import Connection, Store
from crawlpolicy.store.map.variants import load_variants
from crawlpolicy.store.runs.runs import RunRow, load_run, load_runs, policy_names
from crawlpolicy.store.site.feed import Feed
from crawlpolicy.store.states import UNFINISHED
from crawlpolicy.text import is_utf8, quoted, suggestion


def policy_named(store: Store, name: str, arguments: Mapping[str, str] = {}) -> str:
    """Return the name of the policy that a name, a path or a shipped policy refers to."""
    path = os.path.abspath(name)  # noqa: PTH100
    if not is_utf8(name):
        raise UsageError(f"{quoted(name)} is not UTF-8, so no policy has that name or file")
    with store.read() as connection:
        known = policy_names(connection)
        from_file = policy_names(connection, path) if is_utf8(path) else []
        # Documents and their feed outlast the policy's runs.
        has_feed = Feed(connection, name.rstrip("/")).last_cursor() > 0
    if has_feed or name.rstrip("/") in known:
        return name.rstrip("/")
    try:
        found = load_policy(name, arguments).name
    except PolicyError:
        # Such as prod.yaml, whose name needs a variable: take the policy that last ran from it.
        if shipped := shipped_name(name):  # It has no path, and is named as in "prod:${site}".
            from_file = [each for each in known if each.startswith(f"{shipped}:")]
        if from_file and not arguments:
            return from_file[0]
        if os.path.isfile(name) or (shipped and arguments):  # noqa: PTH113
            raise
        advice = suggestion(name, known) if known else f"{store.name} has no runs"
        raise UsageError(f"no policy is named {quoted(name)}; {advice}") from None
    return found


def latest_run(connection: Connection, policy: str) -> RunRow | None:
    return next(iter(load_runs(connection, policy, limit=1)), None)


def require_latest_run(connection: Connection, policy: str) -> RunRow:
    run = latest_run(connection, policy)
    if run is None:
        raise NotFound(f"{quoted(policy)} has no runs")
    return run


def unfinished_run(connection: Connection, policy: str) -> RunRow | None:
    run = latest_run(connection, policy)
    return run if run and run.status in UNFINISHED else None


def run_numbered(connection: Connection, run_id: int) -> RunRow:
    run = load_run(connection, run_id)
    if run is None:
        raise NotFound(f'there is no run {run_id}; "crawlpolicy runs" lists them')
    return run


def run_id_in(text: str) -> int | None:
    return int(text) if re.fullmatch(r"\s*[+-]?[0-9]{1,100}\s*", text) else None


def run_named(store: Store, text: str) -> int:
    """Return the id that the text is, or else that of the named policy's latest run."""
    if (run_id := run_id_in(text)) is not None:
        return run_id
    policy = policy_named(store, text)
    with store.read() as connection:
        return require_latest_run(connection, policy).id


def url_named(text: str) -> str:
    try:
        return clean_url(text).partition("#")[0]
    except ValueError as error:
        raise UsageError(str(error)) from None


def variants_named(connection: Connection, run_id: int, text: str) -> tuple[int, ...]:
    """Return the id of the variant of that name, or else of those that have all its words."""
    known = load_variants(connection, run_id)
    found = [variant.id for variant in known if variant.name == text]
    found = found or [each.id for each in known if {*text.split()} <= {*each.name.split()}]
    if not found:
        advice = suggestion(text, [variant.name for variant in known])
        raise UsageError(f"run {run_id} has no variant {quoted(text)}; {advice}")
    return tuple(found)
