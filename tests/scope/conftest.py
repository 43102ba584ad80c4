"""Policies for the scope's tests."""

from textwrap import dedent

import pytest

from crawlpolicy.policy.loading import parse_policy


@pytest.fixture
def policy():
    """Build `p.yaml` from a seed on line 1 and the given text from line 2 on."""

    def build(text="", seed="urls: https://example.com/"):
        seeds = f"seeds: [{{kind: static_list, params: {{{seed}}}}}]\n"
        return parse_policy(seeds + dedent(text).lstrip("\n"), label="p.yaml")

    return build
