"""Which policy a user's name stands for."""

from importlib import resources

import pytest

from crawlpolicy.errors import UsageError
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.runs.lookup import policy_named
from crawlpolicy.store.runs.runs import add_run

SHIPPED = sorted(
    file.name.removesuffix(".yaml")
    for file in resources.files("crawlpolicy.policies").iterdir()
    if file.name.endswith(".yaml")
)


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ran(store, shipped, site):
    name = load_policy(shipped, {"site": site}).name
    with store.write() as connection:
        add_run(connection, name, policy_text="", arguments={}, status="completed")
    return name


def test_a_shipped_policy_stands_for_the_site_that_ran_last(store):
    first = {each: ran(store, each, "https://a.example") for each in SHIPPED}
    last = {each: ran(store, each, "https://b.example") for each in SHIPPED}
    for each in SHIPPED:
        for spelling in (each, f"{each}.yaml", f"policies/{each}.yaml"):
            assert policy_named(store, spelling) == last[each]
        assert policy_named(store, each, {"site": "https://a.example"}) == first[each]


def test_a_shipped_policy_that_never_ran_is_not_taken_for_another(store):
    ran(store, "prod", "https://a.example")
    with pytest.raises(UsageError, match="no policy is named"):
        policy_named(store, "sync")


def test_a_broken_file_is_not_taken_for_the_shipped_policy(store, tmp_path):
    ran(store, "sync", "https://a.example")
    (tmp_path / "sync.yaml").write_text("seeds: 3")
    with pytest.raises(PolicyError):
        policy_named(store, "sync.yaml")
