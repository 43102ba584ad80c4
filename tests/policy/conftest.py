"""Short ways to load a policy."""

import pytest

from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import parse_policy


@pytest.fixture
def load():
    """Load YAML as p.yaml, with keywords as its arguments and no environment."""

    def load(text, **arguments):
        return parse_policy(
            text, label="p.yaml", arguments=arguments, fallback={}, need_seeds=False
        )

    return load


@pytest.fixture
def problems(load):
    """The lines that a faulty policy's error shows."""

    def problems(text, **arguments):
        with pytest.raises(PolicyError) as caught:
            load(text, **arguments)
        return [str(problem) for problem in caught.value.problems]

    return problems
