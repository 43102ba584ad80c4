"""Pages to sync, and the folder that they end up in."""

import re
from dataclasses import replace
from hashlib import sha256

from tests.support.content import page
from tests.support.server import Reply


def article(text, *links, footer="", head="", **reply):
    """A page whose main content is `text`. Its links are navigation."""
    anchors = "".join(f'<a href="{link}">link</a>' for link in links)
    body = f"<nav>{anchors}</nav><main><p>{text}</p></main><footer>{footer}</footer>"
    return page(head=f"<title>Title</title>{head}", body=body, **reply)


def with_etag(reply):
    """A route that returns 304 to a client that has this very body. Its tag is not ASCII."""
    headers = {
        **reply.headers,
        "ETag": b'"\xe9%s"' % sha256(reply.body.encode()).hexdigest().encode(),
    }

    def respond(hit):
        is_known = hit.headers.get("If-None-Match", "").encode("latin-1") == headers["ETag"]
        return Reply(status=304, headers=headers) if is_known else replace(reply, headers=headers)

    return respond


def stamps(folder):
    """Each file with what any rewriting of it would change."""
    found = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    return {path: (stat.st_ino, stat.st_mtime_ns) for path, stat in found.items()}


def synced(folder, site):
    """The Markdown files, by the path of the URL in their front matter."""
    pattern = re.compile(rf"^url: .?{re.escape(site.origin)}([^\s\"']*)", re.MULTILINE)
    found = {path: pattern.search(path.read_text()) for path in folder.rglob("*.md")}
    return {match[1]: path for path, match in found.items() if match}


def changes(project, run, site):
    """A run's changes, by path."""
    rows = project.listing("changes", run)
    return {row["url"].removeprefix(site.origin): row["change"] for row in rows}
