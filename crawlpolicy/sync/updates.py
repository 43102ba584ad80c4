"""What the document pipeline hands to the store."""

from dataclasses import dataclass

from crawlpolicy.content.documents.chunks import Split
from crawlpolicy.content.documents.convert import Document


@dataclass(frozen=True, slots=True)
class DocumentUpdate:
    """What one response says about a URL's document."""

    url: str
    url_id: int
    document: Document | None = None
    """It is None if the server says that it has not changed, or that it is gone."""
    etag: str | None = None
    last_modified: str | None = None
    gone_for: str | None = None
    is_blank: bool = False
    """Whether the body holds nothing, as when the site's program has died."""
    reason: str | None = None
    """Why a fetched URL has no document, or no other than before. It starts with a `Cause`."""
    split: Split | None = None
    """Without it, a new or changed document is split as it is stored."""
