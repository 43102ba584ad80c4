"""Someone's own Scrapy project, and the manual's examples for it."""

import json
import re

from tests.support.project import CHECKOUT


def example(name):
    """The Python block of the manual whose first line names this file."""
    manual = (CHECKOUT / "docs/addon.md").read_text()
    return re.search(rf"```python\n# {re.escape(name)}\n(.*?)```", manual, re.DOTALL)[1]


def write_project(project, code="", **settings):
    """`code` is the module `theirs`, which has the spiders and any other components."""
    settings = {"SPIDER_MODULES": ["theirs"], "COMMANDS_MODULE": "crawlpolicy.commands"} | settings
    project.write("scrapy.cfg", "[settings]\ndefault = their_settings\n")
    project.write("their_settings.py", "".join(f"{k} = {v!r}\n" for k, v in settings.items()))
    project.write("theirs.py", code)
    use_bundled_suffixes(project)


def use_bundled_suffixes(project):
    """Scrapy's cookies would download the public suffix list."""
    project.env["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    project.env["TLDEXTRACT_CACHE"] = str(project.folder / "suffixes")


def start_spider(project, name, *options):
    return project.start("scrapy", "crawl", name, "-O", "items.jsonl", *options)


def feed(project, name="items.jsonl"):
    path = project.folder / name
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
