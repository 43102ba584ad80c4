"""What stands beside the editor: examples, and the policy reference as HTML."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markupsafe import Markup

from crawlpolicy.policy import reference

EXAMPLES = {
    "Leave out some paths": """\
filters:
  - kind: url_patterns
    params:
      deny: [/cart/*, /*.pdf]
""",
    "Limit depth and pages": """\
filters:
  - kind: max_depth
    params: {max_depth: 3}
  - kind: budget
    params: {by: run, limit: 1000}
""",
    "Start from a sitemap": """\
seeds:
  - kind: sitemap
    params:
      urls: [https://example.com]
      follow_links: false
""",
    "Go gently": """\
impact:
  - site: "*"
    concurrency: 1
    delay: 500ms
""",
    "Run every night": """\
schedule:
  crawl_interval: 24h
  window: "01:00-05:00"
  timezone: Europe/Berlin
""",
    "Warm for each kind of visitor": """\
cache:
  verify: true
simulation:
  devices: [desktop, mobile]
  cookies:
    currency: [null, EUR]
""",
    "Keep pages as Markdown": """\
sync:
  dir: documents/example
  drop: [.cookie-banner]
  max_prune: 20%
""",
}


@cache
def reference_sections() -> dict[str, Markup]:
    """Return each section by its heading. Links become text, as the manual is not served."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    text = re.sub(r"\[([^]\n]+)\]\([\w.#-]+\)", r"\1", reference.render())
    sections = (each.partition("\n") for each in text.split("\n## ")[1:])
    return {title: Markup(markdown.render(body)) for title, _, body in sections}
