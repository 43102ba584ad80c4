"""The places in a document that a citation can point to."""

from typing import NamedTuple


class Anchor(NamedTuple):
    """A heading of the Markdown. Each page of a PDF starts with one, whose anchor is `page=N`."""

    level: int
    text: str
    anchor: str | None
    """The fragment that leads to it on the site, without `#`."""
