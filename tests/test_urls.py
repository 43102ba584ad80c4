"""The short cut for URLs that are already spelt as they are sent."""

import random

from crawlpolicy.urls import resolve


def test_a_url_that_is_not_parsed_is_as_the_parser_would_give_it():
    chance = random.Random(1)
    origins = ["https://a.test", "http://a.test:80", "http://1.2:81", "http://xn--a", "http://a:b"]
    parts = [*"///aB1.%?&=+,~-_^' \\#", "%2e", "%2E", "..", "%c3"]
    for _ in range(10_000):
        url = chance.choice(origins) + "/" + "".join(chance.choices(parts, k=chance.randint(0, 6)))
        # A leading space means nothing to the parser, and makes sure that it is asked.
        assert resolve(url, "https://base.test/x") == resolve(f" {url}", "https://base.test/x"), url
