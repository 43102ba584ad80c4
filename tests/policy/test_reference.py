"""The generated policy reference."""

import re
from pathlib import Path

from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.policy.reference import PAGE, render


def test_the_committed_page_is_current():
    committed = (Path(__file__).parents[2] / PAGE).read_text(encoding="utf-8")
    assert committed == render(), "run: python -m crawlpolicy.policy.reference"


def test_every_key_has_a_description():
    assert "| None |" not in render()


def test_the_example_is_a_valid_policy():
    (example,) = re.findall(r"```yaml\n(.*?)```", render(), re.DOTALL)
    assert parse_policy(example, fallback={}).seed_hosts == {"example.com"}
