"""Commands that crawl nothing do not pay for the crawler."""

import re

import pytest


@pytest.mark.parametrize("arguments", [["--help"], ["validate", "prod", "-a", "site=a.test"]])
def test_neither_scrapy_nor_sqlalchemy_is_imported(project, arguments):
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = set(re.findall(r"\| +(\w+)", project.cli(*arguments).stderr))

    assert "typer" in imported
    assert not imported & {"scrapy", "sqlalchemy", "twisted", "fastapi"}
