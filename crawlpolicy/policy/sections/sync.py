"""Keeping a folder of documents in step with the site."""

from pydantic import Field

from crawlpolicy.policy.base import FilePath, Many, Section, Selector
from crawlpolicy.policy.fields import Share


class Sync(Section):
    """Turns on sync: one Markdown file a page, from the first variant."""

    dir: FilePath = Field(
        default="documents",
        validate_default=True,
        description="The folder, relative to the policy.",
    )
    select: Many[Selector] = Field(
        default=(),
        description="CSS selectors for the main content; the first that matches counts. Unless "
        "set or matched, it is found by itself.",
    )
    drop: Many[Selector] = Field(default=(), description="CSS selectors for what to leave out.")
    prune: bool = Field(default=True, description="Whether to remove documents that are gone.")
    max_prune: Share = Field(
        default=0.2,
        description="A removal of more than this share, and more than five documents, is held for "
        "`crawlpolicy prune`.",
    )
