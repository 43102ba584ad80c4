"""Fixtures for the tests of whole crawls."""

from contextlib import closing

import pytest

from tests.support.operation import Runs


@pytest.fixture
def runs(cleanup, project):
    return cleanup.enter_context(closing(Runs(project)))
