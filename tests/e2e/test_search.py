"""A synced part of the PostgreSQL manual is searched by the command and by an assistant."""

import asyncio
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.support.project import POLICY

MANUAL = next(Path("/usr/share/doc").glob("postgresql-doc-*/html"))
PAGES = ("ddl-alter.html", "backup-dump.html", "tutorial-window.html")
QUESTION = "How do I add a column to an existing table?"


async def ask(project):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "crawlpolicy", "mcp"],
        env=project.env,
        cwd=project.folder,
    )
    async with Client(command) as client:
        tools = (await client.list_tools()).tools
        assert [tool.annotations.read_only_hint for tool in tools] == [True] * 3
        best = (await client.call_tool("search", {"query": QUESTION})).structured_content["result"][
            0
        ]
        page = (await client.call_tool("read_document", {"url": best["url"]})).structured_content
        assert "ALTER TABLE products ADD COLUMN description text;" in page["text"]
        changes = (await client.call_tool("list_changes", {})).structured_content["result"]
        assert [each["change"] for each in changes] == ["added"] * len(PAGES)
        refused = await client.call_tool("search", {"query": QUESTION, "policy": "other"})
        assert refused.is_error
        assert '"other"' in refused.content[0].text
    return best["url"]


def test_a_question_leads_to_a_cited_section(project, nginx):
    origin = nginx(MANUAL).origin
    project.policy(
        *(f"{origin}/{page}" for page in PAGES),
        filters=[{"kind": "max_depth", "params": {"max_depth": 0}}],
        sync={},
    )
    project.crawl()
    cited = [row["url"] for row in project.listing("search", POLICY, QUESTION, "--limit", "5")]

    assert f"{origin}/ddl-alter.html#DDL-ALTER-ADDING-A-COLUMN" in cited

    name = project.listing("runs")[0]["policy"]
    project.cli("delete", "1")
    assert len(project.listing("feed", name)) == len(PAGES)
    assert asyncio.run(ask(project)) == cited[0], "documents outlast their runs"
