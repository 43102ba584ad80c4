"""docs/limits.md gives the figures that the code has."""

import pytest

from crawlpolicy.content.documents import markdown
from crawlpolicy.content.html import links, parse
from crawlpolicy.content.sitemaps import gzip as unpacking
from crawlpolicy.content.sitemaps import parser as sitemaps
from crawlpolicy.crawl.map import redirects
from crawlpolicy.crawl.seeding import sitemaps as indexes
from crawlpolicy.downloader.http1 import parser as messages
from crawlpolicy.fetch import client
from crawlpolicy.policy import limits
from crawlpolicy.scope import robots
from tests.support import CHECKOUT


@pytest.mark.parametrize(
    "cells",
    [
        f"size | {limits.MAX_POLICY_BYTES:,} bytes",
        f"nesting | {limits.MAX_NESTING} levels",
        f"| {limits.MAX_VALUES:,} values, {limits.MAX_EXPANDED_CHARACTERS:,} characters",
        f"duration | {limits.MAX_DURATION_DAYS:,} days",
        f"URL list | {limits.MAX_URL_LIST_BYTES // 10**6} MB",
        f"URL | {limits.MAX_URL_LENGTH:,} characters",
        f"headers | {messages.MAX_HEAD_BYTES // 2**10} KiB",
        f"in a row | {redirects.MAX_REDIRECTS} |",
        f"in a row | {client.MAX_AUXILIARY_REDIRECTS} |",
        f"on a page | {links.MAX_LINKS:,}, and {parse.MAX_LINK_BYTES // 10**6} MB",
        f"| {parse.MAX_ELEMENTS:,} elements, {parse.MAX_OPEN_TAGS:,} of them",
        f"| {markdown.MAX_HTML_BYTES // 2**20} MiB, and {parse.MAX_LINK_BYTES // 10**6} MB",
        f"Rules | {robots.MAX_ROBOTS_BYTES // 2**10} KiB",
        f"unpacked | {sitemaps.MAX_SITEMAP_BYTES // 10**6} MB",
        f"at most {unpacking.MAX_GZIP_MEMBERS:,} gzip members",
        f"Entries | {sitemaps.MAX_ENTRIES:,}, and {sitemaps.MAX_UNUSABLE:,}",
        f"indexes | {indexes.MAX_NESTING} deep",
        f"one seed | {indexes.MAX_SITEMAPS:,} |",
    ],
)
def test_the_page_states_a_limit(cells):
    assert cells in (CHECKOUT / "docs/limits.md").read_text(encoding="utf-8")
