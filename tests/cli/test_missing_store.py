"""Only a command that has something to keep makes a store."""

import pytest


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("runs", 0),
        ("watch", 0),
        ("labels list", 0),
        ("blocklist list shop.yaml", 0),
        ("documents list shop.yaml", 0),
        ("test shop.yaml shop.test/a --offline", 0),
        ("reset shop.yaml", 0),
        ("map shop.yaml", 2),
        ("plan shop.yaml", 2),
        ("prune shop.yaml", 2),
        *((f"{name} 1", 2) for name in ("show", "logs", "changes", "cancel", "delete")),
    ],
)
def test_looking_leaves_no_store_behind(cli, tmp_path, command, code):
    cli(command, code)

    assert [path.name for path in tmp_path.iterdir()] == ["shop.yaml"]


def test_a_message_names_the_store_that_is_missing(cli):
    assert ".crawlpolicy/store.db has no runs" in cli("map nobody", 2).err


def test_a_store_that_cannot_be_reached_is_not_taken_for_an_empty_one(cli, monkeypatch):
    monkeypatch.setenv("CRAWLPOLICY_DB", "shop.yaml/store.db")

    assert "shop.yaml" in cli("runs", 1).err


@pytest.mark.parametrize(
    ("command", "listing", "kept"),
    [
        ("labels set shop.test tier=gold", "labels list", "tier=gold"),
        ("blocklist add shop.yaml shop.test/a", "blocklist list shop.yaml", "shop.test/a"),
        ("enqueue shop.yaml", "runs", "pending"),
    ],
)
def test_what_is_added_before_any_run_is_kept(cli, command, listing, kept):
    cli(command)

    assert kept in cli(listing).out
