"""Pages, sitemaps and whole small sites, as routes for a Site."""

from html import escape

from tests.support.server import Reply

_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"


def page(*links, head="", body="", **reply):
    anchors = "".join(f'<a href="{escape(link)}">link</a>\n' for link in links)
    html = f"<!doctype html><html><head>{head}</head><body>{body}{anchors}</body></html>"
    return Reply(html, **reply)


def redirect(location, status=302, headers=(), **reply):
    return Reply(status=status, headers={"Location": location, **dict(headers)}, **reply)


def robots(*lines, **reply):
    return Reply("\n".join(lines) + "\n", content_type="text/plain", **reply)


def sitemap(*urls, **reply):
    return _listing("urlset", "url", urls, reply)


def sitemap_index(*urls, **reply):
    return _listing("sitemapindex", "sitemap", urls, reply)


def hub(count, root="/"):
    """Routes for `root` and the `count` pages that it links to: `/1`, `/2` and so on."""
    leaves = [f"{root}{number}" for number in range(1, count + 1)]
    return {root: page(*leaves)} | dict.fromkeys(leaves, page())


def chain(*paths):
    """Routes for pages that each link to the next."""
    return {path: page(*paths[index + 1 : index + 2]) for index, path in enumerate(paths)}


def _listing(root, tag, urls, reply):
    entries = "".join(f"<{tag}><loc>{escape(url)}</loc></{tag}>" for url in urls)
    xml = f'<?xml version="1.0" encoding="UTF-8"?><{root} xmlns="{_NAMESPACE}">{entries}</{root}>'
    return Reply(xml, **{"content_type": "application/xml", **reply})
