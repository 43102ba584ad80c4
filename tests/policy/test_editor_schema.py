"""The JSON Schema agrees with the loader."""

import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from crawlpolicy.policy.schema import json_schema


@pytest.fixture(scope="module")
def accepts():
    schema = json.loads(json.dumps(json_schema()))
    Draft202012Validator.check_schema(schema)
    return lambda text: Draft202012Validator(schema).is_valid(YAML(typ="safe").load(text))


@pytest.mark.parametrize(
    "text",
    [
        "config: {name: a, ranker: {kind: depth}}",
        "seeds: [{kind: sitemap, params: {urls: [a.com, {url: b.com, max_pages: 3}], limit: 5}}]",
        "seeds: {kind: sitemap, params: {urls: a.com, limit: '${N}', drop_domain: '${B:-true}'}}",
        "filters: [{kind: url_patterns, params: {disallow: [/a/*, {port: 81}]}}]",
        "filters: [{kind: robots_txt}, {kind: budget, params: {by: host, limit: 1}}]",
        "impact: [{site: '*', delay: 1h30m}, {site: a.com, delay: 0.5}, {site: b, delay: '${N}'}]",
        "fetch: {max_size: 10MB, timeout: 5, headers: {X-A: 007}}",
        "filters:\nlinks:",
    ],
)
def test_the_schema_accepts_what_the_loader_accepts(accepts, load, text):
    load(text, N="1")
    assert accepts(text)


@pytest.mark.parametrize(
    "text",
    [
        "seed: []",
        "{config: {}, name: a}",
        "config: {fetch: {timout: 1}}",
        "ranker: {kind: sitemap}",
        "filters: [{kind: budget}]",
        "filters: [{kind: budget, params: {by: day, limit: 1}}]",
        "filters: [{kind: max_depth, params: {limit: 1}}]",
        "impact: {site: a.com, delay: soon}",
        "impact: {site: a.com, concurrency: 0}",
        "fetch: {retries: many}",
        "fetch: {max_size: big}",
    ],
)
def test_the_schema_refuses_what_the_loader_refuses(accepts, problems, text):
    assert problems(text)
    assert not accepts(text)
