"""The links of an llms.txt file, which is Markdown (https://llmstxt.org)."""

from collections.abc import Iterator

from crawlpolicy.content.sitemaps.parser import ChildSitemap, Finding, Flaw, PageEntry
from crawlpolicy.urls import is_web, resolve

FILE_NAME = "llms.txt"
MAX_BYTES = 5_000_000


def read_llms_txt(body: bytes, url: str) -> Iterator[Finding]:
    """Yield the pages that the file at `url` links to, and the other such files."""
    from markdown_it import MarkdownIt

    if len(body) > MAX_BYTES:
        yield Flaw(f"it has more than {MAX_BYTES:,} bytes", fatal=True)
        return
    text = body.decode("utf-8-sig", "replace")
    if text.lstrip()[:20].lower().startswith(("<!doctype html", "<html")):
        yield Flaw(f"it is an HTML page, not an {FILE_NAME}", fatal=True)
        return
    tokens = (token for block in MarkdownIt().parse(text) for token in block.children or ())
    targets = (resolve(str(t.attrs["href"]), url) for t in tokens if t.type == "link_open")
    links = dict.fromkeys(link for link in targets if link and is_web(link) and link != url)
    for link in links:
        yield ChildSitemap(link) if link.endswith(f"/{FILE_NAME}") else PageEntry(link)
    if not links:
        yield Flaw("it has no Markdown link to a page", fatal=True)
