"""Which `Content-Signal` lines of a robots.txt count for a URL."""

import pytest

from crawlpolicy.scope.robots import RobotsRules


@pytest.mark.parametrize(
    ("text", "is_allowed"),
    [
        ("User-agent: *\nContent-Signal: search=yes, ai-input=no\nAllow: /", False),
        ("content-signal:AI-Input = No # sorry", False),
        ("# Content-Signal: ai-input=no\nUser-agent: *\nContent-Signal: ai-train=no", None),
        ("User-agent: other\nContent-Signal: ai-input=no", None),
        ("User-agent: us\nUser-agent: other\nContent-Signal: ai-input=no", False),
        (
            "User-agent: us\nContent-Signal: ai-input=yes\n"
            "User-agent: *\nContent-Signal: ai-input=no",
            True,
        ),
        ("User-agent: *\nContent-Signal: /blog/ ai-input=yes\nContent-Signal: ai-input=no", True),
        ("User-agent: *\nContent-Signal: /shop/ ai-input=no", None),
    ],
)
def test_the_most_specific_signal_counts(text, is_allowed):
    signals = RobotsRules(text.encode(), "us").content_signals("https://e.test/blog/a")
    assert signals.get("ai-input") is is_allowed
