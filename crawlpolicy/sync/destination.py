"""What a place that receives documents must offer."""

from typing import Protocol

from crawlpolicy.store.site.documents import DocumentRow


class Destination(Protocol):
    """A place that keeps a copy of a policy's documents, such as a folder.

    It gets only committed rows, and never inside a write transaction. A call may be repeated after
    a crash, so it must be idempotent. It raises OSError if it fails.
    """

    def put(self, document: DocumentRow, content: bytes) -> bool:
        """Store the document under its path. Return False if someone else's data is in the way."""

    def delete(self, document: DocumentRow, content: bytes | None) -> None:
        """Remove the document, if it is there. `content` is what was last put, if that is known."""
