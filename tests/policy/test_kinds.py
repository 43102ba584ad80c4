"""Kinds that other packages add."""

import importlib.metadata
import sys

import pytest

from crawlpolicy.policy.kinds import plugin
from crawlpolicy.policy.schema import json_schema

MODULE = """
from crawlpolicy.policy.base import Section

class Short:
    class Params(Section):
        longest: int
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(group, target):
        (tmp_path / "short_kind.py").write_text(MODULE)
        info = tmp_path / "short_kind-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Name: short-kind\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[crawlpolicy.{group}]\nshort = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    sys.modules.pop("short_kind", None)


def test_another_package_adds_a_kind(install, load, problems):
    install("filters", "short_kind:Short")
    (entry,) = load("filters: {kind: short, params: {longest: 80}}").filters
    assert entry.params == plugin("filters", "short").Params(longest=80)
    assert 'did you mean "longest"?' in "".join(
        problems("filters: {kind: short, params: {longst: 1}}")
    )
    assert 'did you mean "short"?' in problems("filters: {kind: shrot}")[0]
    assert "longest" in json_schema()["$defs"]["Short"]["properties"]


@pytest.mark.parametrize(
    ("target", "cause"),
    [("short_kind:Absent", "cannot be loaded"), ("short_kind:Short", "subclass SeedParams")],
)
def test_a_broken_kind_is_a_policy_error(install, problems, target, cause):
    install("seeds", target)
    (problem,) = problems("seeds: {kind: short}")
    assert cause in problem


def test_many_unknown_kinds_need_one_scan(problems, monkeypatch, tmp_path):
    scans = []
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: scans.append(group) or [])
    assert len(problems("filters:\n- kind: a\n- kind: b")) == 2
    assert scans == ["crawlpolicy.filters"]


def test_built_in_kinds_need_no_scan_of_entry_points(load, monkeypatch):
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda **_: pytest.fail("scanned"))
    assert load("mutators: {kind: sanitize}").mutators[0].params.strip_fragment
