"""Flags and formats of the commands that crawl nothing."""

import csv
import json
import re
from contextlib import closing
from pathlib import Path

import pytest
from typer.main import get_command

from crawlpolicy import __version__
from crawlpolicy.cli.main import app
from crawlpolicy.operations import runs as control
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.policy.operator import PREFIX, Operator
from crawlpolicy.runs.lifecycle import register
from crawlpolicy.runs.options import read_options
from crawlpolicy.store.database import Store
from crawlpolicy.store.runs.workers import NO_RUN
from tests.support import CHECKOUT


def test_watch_gives_one_view_or_one_csv_table_until_the_run_ends(cli, cleanup, monkeypatch):
    cli("enqueue shop.yaml")
    store = cleanup.enter_context(closing(Store(Operator().db)))
    with store.write() as connection:
        register(store, connection, NO_RUN)  # As `serve` does, so the run is worth waiting for.
    monkeypatch.setattr("crawlpolicy.cli.queue.time.sleep", lambda _: control.cancel(store, 1))

    assert cli("watch shop --once").out.count("pending") == 1
    rows = csv.DictReader(cli("watch shop --format csv").out.splitlines())
    assert [row["status"] for row in rows] == ["pending", "cancelled"]


@pytest.mark.parametrize(
    "command",
    [
        "runs",
        "runs shop",
        "show 1",
        "watch",
        "labels list",
        "blocklist list shop",
        "test shop.yaml shop.test/a --offline",
    ],
)
def test_csv_and_jsonl_hold_the_same_fields(cli, command):
    for each in "enqueue shop.yaml", "labels set shop.test a=b", "blocklist add shop shop.test/b":
        cli(each)

    [row] = csv.DictReader(cli(f"{command} --format csv").out.splitlines())

    assert list(row) == list(json.loads(cli(f"{command} --format jsonl").out))


def test_a_name_narrows_the_runs_and_a_restart_cancels_the_unfinished_one(cli):
    Path("blog.yaml").write_text(Path("shop.yaml").read_text())
    for words in "shop.yaml", "blog.yaml", "shop.yaml --restart":
        cli(f"enqueue {words}")

    runs = map(json.loads, cli("runs shop --format jsonl").out.splitlines())

    assert [(run["id"], run["status"]) for run in runs] == [(3, "pending"), (1, "cancelled")]


@pytest.mark.parametrize(
    ("purpose", "section"), [("warm", "cache"), ("sync", "sync"), ("survey", "labels")]
)
def test_init_writes_the_section_of_its_purpose(cli, purpose, section):
    cli(f"init shop.test --for {purpose} -o new.yaml")

    assert getattr(load_policy("new.yaml"), section)


def test_a_host_label_keeps_the_scheme_and_port_and_test_heeds_stored_labels(cli):
    cli("labels set http://shop.test:8080/a --host tier=gold")
    cli("labels set shop.test/a type=draft")

    assert "host  http://shop.test:8080  tier=gold" in cli("labels list http://shop.test:8080").out
    assert "url_labels" in cli("test shop.yaml shop.test/a --offline").out


def test_a_queued_run_takes_its_credentials_from_where_it_starts(cli):
    policy = json.loads(Path("shop.yaml").read_text())
    policy["fetch"] = {"headers": {"Authorization": "${KEY}", "X-Team": "${team}"}}
    Path("shop.yaml").write_text(json.dumps(policy))

    assert "KEY is a credential" in cli("enqueue shop.yaml -a KEY=typed -a team=tea").err

    headers = read_options({"run_id": 1}, {"KEY": "from-settings"}).policy.fetch.headers
    assert headers == {"Authorization": "from-settings", "X-Team": "tea"}


def test_the_version_is_printed(cli):
    assert cli("--version").out == f"crawlpolicy {__version__}\n"


def test_the_docs_name_every_command_flag_and_setting():
    docs = (CHECKOUT / "docs/commands.md").read_text()
    rows = re.findall(r"^\| (`.*?) \| ", docs, re.MULTILINE)
    everywhere = {"--format", "--arg"}
    for name, command in get_command(app).commands.items():
        usage = " ".join(row for row in rows if re.search(rf"`{name}\b", row))
        words = {*re.findall(r"[\w-]+", usage), *everywhere}
        subcommands = getattr(command, "commands", {})
        assert {name, *subcommands} <= words
        for each in command, *subcommands.values():
            flags = [param.opts for param in each.params if param.param_type_name == "option"]
            assert [flag for flag in flags if words.isdisjoint(flag)] == [], name
    assert {f"`{PREFIX}{name.upper()}`" for name in Operator.model_fields} <= set(rows)
