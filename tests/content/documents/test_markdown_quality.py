"""Real documentation keeps its substance as Markdown, and loses its navigation.

The source is read by lxml and the result by markdown-it, neither of which the converter uses.
Run as a script, with the checkout on PYTHONPATH, this file prints the figures for all pages.
"""

import random
import time
from collections import Counter

import lxml.html
import pytest
from markdown_it import MarkdownIt

from benchmarks.workloads import MANUALS
from crawlpolicy.content.documents.convert import make_document
from tests.support import require

SAMPLE = 60
PARTS = ("code blocks", "headings", "table rows")
NAVIGATION = (
    "div.related, div.sphinxsidebar, div.mobile-nav, div.footer, a.headerlink, "
    "div.navheader, div.navfooter"
)
RENDERER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")


def letters(element):
    return "".join(element.text_content().split())


def lines(element):
    """Indentation counts in code. Only the white space that ends a line or a block does not."""
    return "\n".join(line.rstrip() for line in element.text_content().split("\n")).strip("\n")


def parts_of(tree):
    rows = (tuple(filter(None, map(letters, row.xpath("td|th")))) for row in tree.iter("tr"))
    found = {
        # A Markdown table has no room for a block: code in a cell is judged with its row.
        "code blocks": map(lines, tree.xpath("//pre[not(ancestor::table)]")),
        "headings": map(letters, tree.iter("h1", "h2", "h3", "h4", "h5", "h6")),
        "table rows": rows,
    }
    return {part: Counter(filter(None, items)) for part, items in found.items()}


def compare(body, markdown):
    source = lxml.html.document_fromstring(body, parser=lxml.html.HTMLParser(encoding="utf-8"))
    result = lxml.html.fromstring(f"<div>{RENDERER.render(markdown)}</div>")
    phrases = set()
    for navigation in source.cssselect(NAVIGATION):
        phrases |= {"".join(text.split()) for text in navigation.itertext()}
        navigation.drop_tree()
    own, kept = letters(source.body), letters(result)
    figures = Counter()
    for phrase in filter(None, phrases):
        figures["navigation"] += 1
        figures["navigation kept"] += kept.count(phrase) > own.count(phrase)
    # Sphinx sets the lists of its index side by side with a table. They are judged as lists.
    for table in source.cssselect("table.indextable:not(.modindextable)"):
        figures["index tables"] += 1
        figures["index tables kept"] += letters(table) in kept
        table.drop_tree()
    wanted, got = parts_of(source), parts_of(result)
    for part in PARTS:
        figures[part] = wanted[part].total()
        figures[f"{part} kept"] = (wanted[part] & got[part]).total()
    return figures


def measure(pages):
    figures = Counter(pages=len(pages))
    for page in pages:
        body = page.read_bytes()
        start = time.process_time()
        document = make_document(
            f"https://docs.test/{page.name}", body, "text/html", select=(), drop=(), redact=str
        )
        figures["seconds"] += time.process_time() - start
        figures += compare(body, document.content.decode().partition("\n---\n")[2])
    return figures


def pages_of(docs):
    return sorted(docs.root.rglob("*.html"))


def sample_of(docs):
    return random.Random(0).sample(pages_of(docs), SAMPLE)


@pytest.mark.parametrize("docs", MANUALS, ids=lambda docs: docs.name)
def test_code_headings_and_rows_survive_and_navigation_does_not(docs):
    require(docs.root / "index.html")
    figures = measure(sample_of(docs))

    for part in PARTS:
        assert figures[part] > 30
        assert figures[f"{part} kept"] >= 0.99 * figures[part], figures
    assert figures["index tables kept"] == figures["index tables"]
    assert figures["navigation"] > SAMPLE
    assert figures["navigation kept"] == 0


def test_the_comparison_notices_what_is_lost_and_what_is_left():
    body = b"<div class=navheader>Up</div><h1>A</h1><pre>  b</pre><table><tr><td>c<td>d</table>"
    figures = compare(body, "Up\n\nA\n\n```\nb\n```\n\n| c d |\n|-|")

    assert [(figures[part], figures[f"{part} kept"]) for part in PARTS] == [(1, 0)] * 3
    assert figures["navigation kept"] == 1


if __name__ == "__main__":
    for site in MANUALS:
        for chosen in (sample_of(site), pages_of(site)):
            total = measure(chosen)
            parts = (*PARTS, "index tables", "navigation")
            shares = [f"{part} {total[f'{part} kept']}/{total[part]}" for part in parts]
            pace = f"{1000 * total['seconds'] / total['pages']:.1f} ms a page"
            print(site.name, f"{total['pages']} pages", *shares, pace, sep=", ", flush=True)
