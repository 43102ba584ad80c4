"""The manual's examples and links hold."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.reports import records
from tests.support import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(text, id=f"{page.name}-{number}")
    for page in PAGES
    for number, text in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("text", EXAMPLES)
def test_each_yaml_example_is_a_valid_policy(text, authority, monkeypatch):
    monkeypatch.chdir(authority.write("crawler")[0].parent)  # The files that an example names.
    unset = dict.fromkeys(re.findall(r"\$\{(\w+)\}", text), "example")
    variables = unset | {"site": "https://example.com", "HOOK_SECRET": "whsec_ZXhhbXBsZQ=="}
    variables["NOTIFY_URL"] = "jsons://example.com/crawls"

    Path("logs").mkdir(exist_ok=True)
    Path("logs/access.log").touch()
    assert parse_policy(text, arguments=variables, need_seeds=False).name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_to_a_file_leads_to_one(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_to_a_section_leads_to_one(page):
    links = re.findall(r"\]\(([\w/-]+\.md)?#([^)]+)\)", page.read_text())

    assert [
        (file, anchor)
        for file, anchor in links
        if anchor not in anchors(page.parent / (file or page.name))
    ] == []


def test_the_readme_lists_every_page_of_the_manual():
    readme = PAGES[0].read_text()

    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    "record",
    [
        records.RunDetails,
        records.SeedReport,
        records.VariantReport,
        records.HostReport,
        records.DestinationReport,
        records.MapReport,
    ],
)
def test_the_manual_names_each_field_of_a_listing(record):
    section = (CHECKOUT / "docs/commands.md").read_text().partition("## Fields")[2]
    words = re.findall(r"\w+", section.partition("\n## ")[0])

    assert [field.name for field in fields(record) if field.name not in words] == []
