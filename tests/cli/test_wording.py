"""What the command line shows is for a person to read, and its errors say what to do."""

import json
import os
import re
import shutil
from datetime import datetime

import pytest

from crawlpolicy.text import readable_time, span

LATIN = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize("command", ["", "run", "logs", "blocklist", "documents delete"])
def test_help_shows_no_value_after_a_flag(cli, command):
    text = cli(f"{command} --help").out

    assert "--help" in text
    assert "bool" not in text.lower()


def test_a_table_has_times_in_words_and_json_in_iso_8601(cli):
    cli("enqueue shop.yaml")
    created = datetime.fromisoformat(json.loads(cli("runs --format jsonl").out)["created_at"])

    for command in "runs", "show 1":
        text = cli(command).out
        assert f"{created.day} {created:%b %Y %H:%M:%S} UTC" in text
        assert not re.search(r"\d{4}-\d\d-\d\d", text)


def test_times_and_long_spans_in_words():
    assert readable_time(86400.5) == "2 Jan 1970 00:00:00 UTC"
    assert (span(47 * 3600), span(84 * 3600)) == ("47 h 0 min", "3 d 12 h")


def test_a_policys_name_stands_for_its_latest_run_except_in_delete(cli):
    assert "has no runs" in cli("cancel shop.yaml", expect=2).err
    for run_id, name in (1, "shop"), (2, "shop.yaml"):
        cli("enqueue shop.yaml")
        assert cli(f"cancel {name}").out == f"Run {run_id} is cancelled.\n"

    assert cli("show shop").out.startswith('Run 2 of "shop": cancelled')
    assert "run 2 has already ended" in cli("cancel shop", expect=1).err
    assert 'did you mean "shop"?' in cli("logs shpo", expect=2).err
    assert "is not a run's id" in cli("delete shop", expect=2).err


@pytest.mark.parametrize(
    "words",
    [
        f"validate {LATIN}.yaml",
        f"enqueue {LATIN}.yaml",
        f"enqueue {LATIN}/shop.yaml",
        f"enqueue shop.yaml -a site={LATIN}",
        f"map {LATIN}.yaml",
        f"cancel {LATIN}",
    ],
    ids=ascii,
)
def test_a_name_that_is_not_utf8_gets_a_plain_error(cli, tmp_path, words):
    (tmp_path / LATIN).mkdir()
    for copy in f"{LATIN}.yaml", f"{LATIN}/shop.yaml":
        shutil.copy("shop.yaml", copy)

    assert "is not UTF-8" in cli(words, expect=2).err


def test_a_search_that_is_not_utf8_gets_a_plain_error(cli):
    cli("enqueue shop.yaml")

    assert "is not UTF-8" in cli(f"map shop --search {LATIN}", expect=2).err
