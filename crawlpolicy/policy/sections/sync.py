"""Keeping a folder of documents in step with the site."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, WrapValidator

from crawlpolicy.policy.base import FilePath, Many, Section, Selector
from crawlpolicy.policy.fields import Duration, Share, parse_duration
from crawlpolicy.policy.kinds import DestinationEntry

CHUNK_SIZE = 2000


def _read_hold(value: object, _: object) -> float | Literal[False]:
    """Left to the union, 0 would be read as false, and a mistake would give two errors."""
    return False if value is False or value == "false" else parse_duration(value)


def _no_url(folder: object) -> object:
    if isinstance(folder, str) and re.match(r"\s*[a-z][a-z0-9+.-]+:/", folder, re.IGNORECASE):
        raise ValueError("this is a folder on disk; name a bucket or another URL under sync.to")
    return folder


class Chunks(Section):
    """How documents are split for search and for the change feed."""

    size: int = Field(
        default=CHUNK_SIZE,
        ge=100,
        le=1_000_000,
        description="The most characters in a chunk's text.",
    )


class Sync(Section):
    """Turns on sync: one Markdown file a page, from the first variant."""

    dir: Annotated[FilePath, BeforeValidator(_no_url)] = Field(
        default="documents",
        validate_default=True,
        description="The folder, relative to the policy.",
    )
    extract: Literal["auto", "landmarks"] = Field(
        default="auto",
        description="How the main content is found: `auto` judges each block of text, and "
        "`landmarks` takes the whole of `main` or `article`.",
    )
    select: Many[Selector] = Field(
        default=(),
        description="CSS selectors for the main content; the first that matches counts. Unless "
        "set or matched, it is found by itself.",
    )
    drop: Many[Selector] = Field(default=(), description="CSS selectors for what to leave out.")
    convert: Many[Literal["pdf", "docx"]] = Field(
        default=(),
        description="The kinds of file to turn into Markdown. It needs the `documents` extra.",
    )
    hold: Annotated[Literal[False] | Duration, WrapValidator(_read_hold)] = Field(
        default="7d",
        validate_default=True,
        description="A suspect change that lasts this long, on a site that is otherwise healthy, "
        "is taken. `false` holds nothing.",
    )
    duplicates: Literal["keep", "merge"] = Field(
        default="keep", description="With `merge`, the URLs of one page share one document."
    )
    chunks: Chunks = Field(default_factory=Chunks, description="How documents are split.")
    to: Many[DestinationEntry] = Field(
        default=(), description="The destinations that get the change feed, beside the folder."
    )
    prune: bool = Field(default=True, description="Whether to remove documents that are gone.")
    max_prune: Share = Field(
        default=0.2,
        description="A removal of more than this share, and more than five documents, is held for "
        "`crawlpolicy prune`.",
    )
