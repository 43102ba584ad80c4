"""The folder of synced documents. Each file in it is whole, and nothing outside it is touched."""

import errno
import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from crawlpolicy.content.documents.convert import MARKDOWN, source_of
from crawlpolicy.store.site.documents import DocumentRow


@dataclass(frozen=True, slots=True)
class Folder:
    """The destination that keeps each document as a file below `root`."""

    root: Path

    def put(self, document: DocumentRow, content: bytes) -> bool:
        was_ours = document.folder == str(self.root)
        self.root.mkdir(parents=True, exist_ok=True)
        with self._locked():
            if not self.may_write(document.path, document.url, content, was_ours=was_ours):
                return False
            self.write(document.path, content)
        return True

    def delete(self, document: DocumentRow, content: bytes | None) -> None:
        with self._locked():
            self.remove(document.path, document.url, content=content)

    def has(self, path: str) -> bool:
        return os.path.isfile(self.root / path)  # noqa: PTH113 - Path.is_file can raise

    def may_write(self, path: str, url: str, content: bytes, *, was_ours: bool) -> bool:
        """Tell whether writing would destroy nothing of somebody else's."""
        if was_ours or not os.path.lexists(self.root / path):
            return True
        present = _read(self.root / path)
        if present is None:
            return False
        return present == content or (path.endswith(MARKDOWN) and source_of(present) == url)

    def write(self, path: str, content: bytes) -> None:
        file = self._inside(path)
        if _read(file) == content:
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = _draft_of(file)
        draft.unlink(missing_ok=True)
        try:
            if not _write_unnamed(draft, content):
                with draft.open("xb") as stream:
                    stream.write(content)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)

    def remove(self, path: str, url: str, *, content: bytes | None = None) -> None:
        """Remove a document's file, unless it is Markdown that somebody else has put there.

        Markdown that the site served as such has no front matter of ours: `content` identifies it.
        """
        file = self._inside(path)
        present = _read(file)
        if present is not None:
            if path.endswith(MARKDOWN) and present != content and source_of(present) != url:
                return
            file.unlink(missing_ok=True)
        with suppress(OSError):
            _draft_of(file).unlink(missing_ok=True)
            for folder in file.relative_to(self._real_root()).parents[:-1]:
                (self.root / folder).rmdir()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Keep out other workers, which may write the same file through the same draft."""
        with ExitStack() as stack:
            # The folder may be gone, and some network file systems cannot lock one.
            with suppress(OSError):
                descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield

    def _real_root(self) -> Path:
        return Path(os.path.realpath(self.root))

    def _inside(self, path: str) -> Path:
        root = self._real_root()
        # Path.resolve raises RuntimeError on a loop of links.
        file = Path(os.path.realpath(root / path))
        if root not in file.parents:
            raise OSError(errno.EPERM, f"it leads out of {self.root}", str(self.root / path))
        return file


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes() if file.is_file() else None
    except OSError:
        return None


def _draft_of(file: Path) -> Path:
    """Return the temporary name. It is fixed, so the next write clears what a kill has left."""
    return file.with_name(f".{hashlib.sha256(os.fsencode(file.name)).hexdigest()[:12]}.tmp")


def _write_unnamed(file: Path, content: bytes) -> bool:
    """Give the file its name only once it is whole. Return False where the system cannot."""
    if not hasattr(os, "O_TMPFILE"):
        return False
    try:
        with os.fdopen(os.open(file.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as stream:
            stream.write(content)
            stream.flush()
            # The absolute path overrides `src_dir_fd`, which only makes Python call linkat:
            # plain link does not follow the link in /proc.
            os.link(f"/proc/self/fd/{stream.fileno()}", file, src_dir_fd=stream.fileno())
    except OSError:
        return False
    return True
