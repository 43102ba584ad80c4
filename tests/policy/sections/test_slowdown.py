"""The values that `breaker.slowdown` takes."""

import pytest


@pytest.mark.parametrize(("text", "value"), [("false", False), ("Off", False), ("1.5", 1.5)])
def test_slowdown_is_a_factor_or_off(load, text, value):
    assert load(f"breaker: {{slowdown: {text}}}").breaker.slowdown == value


@pytest.mark.parametrize("text", ["true", "1", "fast"])
def test_other_slowdowns_are_refused(problems, text):
    assert "slowdown" in problems(f"breaker: {{slowdown: {text}}}")[0]
