"""A drafted policy is valid as it is written."""

import os
import re

import pytest

from crawlpolicy.operations.init import Template, draft_policy
from crawlpolicy.policy.loading import load_policy
from crawlpolicy.scope.filters import Budget


@pytest.mark.parametrize("template", Template)
def test_a_draft_needs_no_variable(template):
    name, text = draft_policy("https://shop.test", template)
    policy = load_policy(text, {})

    assert policy.name == name
    assert "shop.test" in name


@pytest.mark.parametrize("template", Template)
def test_a_draft_has_a_budget_for_the_run(template):
    policy = load_policy(draft_policy("https://shop.test", template)[1], {})

    assert "run" in [budget.by for budget in policy.filters_of(Budget.Params)]


def test_each_purpose_has_its_own_name_and_so_its_own_runs():
    assert len({draft_policy("https://shop.test", kind)[0] for kind in Template}) == len(Template)


def test_the_simulation_example_works_once_uncommented():
    _, text = draft_policy("https://shop.test/", Template.WARM)
    head, example = text.split("# simulation:")
    text = head + "simulation:" + re.sub(r"(?m)^# ", "", example)

    [role] = load_policy(text, {"WP_PASSWORD": "s3cret"}).simulation.roles
    assert role.login.url == "https://shop.test/wp-login.php"


def test_prod_yamls_filters_and_load_limit_work_once_uncommented():
    _, text = draft_policy("https://shop.test/", Template.CRAWL)
    examples = re.compile(r"(?m)^# (\w+:|  - kind: .*)\n(#   .*\n)+")

    policy = load_policy(examples.sub(lambda each: re.sub(r"(?m)^# ", "", each[0]), text), {})

    assert (len(policy.filters), policy.breaker.load.limit) == (3, 2)


@pytest.mark.parametrize("template", Template)
def test_a_draft_suggests_a_contact_and_sets_none(template):
    _, text = draft_policy("https://shop.test/", template)
    uncommented = text.replace("# fetch:\n#   contact:", "fetch:\n  contact:")

    assert load_policy(text, {}).fetch.contact is None
    assert load_policy(uncommented, {}).fetch.contact == "you@example.com"


@pytest.mark.parametrize("site", ["http://localhost:8080", "http://127.0.0.1", "https://shop.test"])
def test_a_warming_draft_limits_the_load_only_of_this_machine(site):
    policy = load_policy(draft_policy(site, Template.WARM)[1], {})
    cache, load = policy.cache, policy.breaker.load

    assert (cache.pagination, cache.assets, cache.require.warm) == (True, True, 0.95)
    assert cache.keep_warm is None
    assert (load and load.limit) == (None if "shop" in site else os.cpu_count())
