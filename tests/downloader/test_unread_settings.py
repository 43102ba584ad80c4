"""A setting for a part that the crawl does not have is named in a warning."""

import pytest
from scrapy.settings import Settings

from crawlpolicy.downloader.overrides import warn_of_unread


@pytest.mark.parametrize(
    ("name", "value", "read_with"),
    [
        ("DOWNLOAD_BIND_ADDRESS", "127.0.0.2", "has_handler"),
        ("DOWNLOAD_FAIL_ON_DATALOSS", "0", "has_handler"),
        ("DNS_TIMEOUT", "5", "has_handler"),
        ("DOWNLOAD_TLS_MIN_VERSION", "TLSv1.3", "has_handler"),
        ("CLOSESPIDER_ERRORCOUNT", "2", "has_external"),
        ("DUPEFILTER_CLASS", "my.Filter", "has_external"),
    ],
)
def test_a_setting_is_named_unless_a_part_reads_it(caplog, name, value, read_with):
    plain = {"has_handler": False, "has_external": False}
    settings = Settings()
    warn_of_unread(settings, **plain)
    settings.set(name, value, "cmdline")
    warn_of_unread(settings, **plain | {read_with: True})
    assert not caplog.messages
    warn_of_unread(settings, **plain)
    assert caplog.messages == [f"these settings have no effect on this crawl: {name}"]
