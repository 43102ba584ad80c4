"""Scrapy's private names still do what we use them for, and no other module uses one."""

import gzip
import re
import ssl
from pathlib import Path

import pytest
from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.httpcompression import HttpCompressionMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import Settings

from crawlpolicy.downloader import _scrapy_private as private
from crawlpolicy.downloader.handler import Handler

ROOT = Path(__file__).parents[2]


def test_no_other_module_imports_a_private_name():
    imports = re.compile(r"^\s*from scrapy\S*(\._| import (.*[ (])?_)", re.MULTILINE)
    sources = [
        path
        for folder in ("crawlpolicy", "middlewares", "pipelines", "spiders")
        for path in (ROOT / folder).rglob("*.py")
    ]
    assert [p.name for p in sources if imports.search(p.read_text())] == ["_scrapy_private.py"]


def test_our_handler_has_each_method_that_its_base_asks_for():
    assert private.StreamingHandler.__abstractmethods__
    assert not Handler.__abstractmethods__


@pytest.mark.parametrize(("verify", "mode"), [(True, ssl.CERT_REQUIRED), (False, ssl.CERT_NONE)])
def test_the_tls_context_follows_the_settings(verify, mode):
    settings = Settings({"DOWNLOAD_VERIFY_CERTIFICATES": verify})
    assert private.make_ssl_context(settings).verify_mode == mode


def test_a_bind_address_may_lack_its_port():
    assert private.normalize_bind_address("127.0.0.2") == ("127.0.0.2", 0)


def test_a_body_that_unpacks_past_the_limit_is_known_by_its_error():
    crawler = Crawler(Spider)
    crawler.stats = private.Stats(crawler)
    middleware = HttpCompressionMiddleware(crawler=crawler)
    request = Request("https://site.test/", meta={"download_maxsize": 100})
    body = gzip.compress(b"x" * 100_000)
    response = Response(request.url, body=body, headers={"Content-Encoding": "gzip"})
    with pytest.raises(IgnoreRequest) as error:
        middleware.process_response(request, response)
    assert private.is_too_large_unpacked(error.value)
    assert not private.is_too_large_unpacked(IgnoreRequest("DOWNLOAD_MAXSIZE"))


def test_a_signal_reaches_its_receiver_and_costs_nothing_without_one():
    signals, signal = private.Signals(object()), object()
    assert signals.send_catch_log(signal) == []

    def receiver():
        return "received"

    signals.connect(receiver, signal)
    assert signals.send_catch_log(signal) == [(receiver, "received")]
