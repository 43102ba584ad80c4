"""The pages of the demo shop. Between them they show most of what can become of a link."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

_LAYOUT = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · The Demo Tea Shop</title>
<link rel="stylesheet" href="/style.css">
<header>
  <a class="brand" href="/"><img src="/teapot.svg" alt=""> The Demo Tea Shop</a>
  <nav>
    <a href="/teas/">Teas</a> <a href="/guides/">Guides</a>
    <a href="/about">About</a> <a href="/cart/">Cart</a>
  </nav>
</header>
<main>
  <h1>{title}</h1>
  <p class="lead">{lead}</p>
  {body}
</main>
<footer>A made-up shop that ships with crawlpolicy. Nothing here is for sale.</footer>
</html>
"""


@dataclass(frozen=True)
class ShopPage:
    """One HTML page of the demo shop."""

    path: str
    title: str
    lead: str
    body: str = ""

    def html(self) -> str:
        return _LAYOUT.format(title=escape(self.title), lead=escape(self.lead), body=self.body)

    def card(self) -> str:
        title, lead = escape(self.title), escape(self.lead)
        return f'<li><a href="{self.path}"><b>{title}</b> <span>{lead}</span></a></li>'


def _cards(pages: Iterable[ShopPage]) -> str:
    return f'<ul class="cards">{"".join(page.card() for page in pages)}</ul>'


def _tea(name: str, lead: str, *, celsius: int, minutes: int, price: int) -> ShopPage:
    body = (
        f"<table><tr><th>Water<td>{celsius} °C<tr><th>Time<td>{minutes} min"
        f"<tr><th>100 g<td>${price}</table>"
        '<p><a class="button" href="/cart/">Add to cart</a> '
        '<a href="/guides/brewing">How to brew it</a></p>'
    )
    return ShopPage(f"/teas/{name.lower().replace(' ', '-')}", name, lead, body)


_TEAS = (
    _tea("Assam", "Malty, and strong enough for milk.", celsius=100, minutes=4, price=7),
    _tea("Darjeeling", "A light first flush.", celsius=90, minutes=3, price=14),
    _tea("Earl Grey", "Black tea with bergamot oil.", celsius=95, minutes=4, price=8),
    _tea("Sencha", "Steamed, grassy and sweet.", celsius=75, minutes=1, price=12),
    _tea("Genmaicha", "Green tea with toasted rice.", celsius=85, minutes=2, price=9),
    _tea("Tieguanyin", "A floral, rolled oolong.", celsius=95, minutes=2, price=16),
    _tea("Silver Needle", "White tea, of buds alone.", celsius=80, minutes=5, price=24),
    _tea("Rooibos", "Red, round and free of caffeine.", celsius=100, minutes=6, price=6),
)

_GUIDES = (
    ShopPage(
        "/guides/brewing",
        "Brewing",
        "Leaf, heat and time.",
        "<p>Take 2 g of leaf for each 100 ml. If the cup is bitter, try cooler "
        '<a href="/guides/water">water</a> before you try less time.</p>',
    ),
    ShopPage(
        "/guides/water",
        "Water",
        "It is most of the cup.",
        "<p>Soft water, freshly drawn, suits nearly every tea. Filter it if the kettle furs.</p>",
    ),
    ShopPage(
        "/guides/storage",
        "Storage",
        "Dark, dry and sealed.",
        # The broken link.
        '<p>Keep leaves away from spices, in an airtight <a href="/teaware/tin">tin</a>.</p>',
    ),
    ShopPage(
        "/guides/cold-brew",
        "Cold brew",
        "Overnight, with no kettle.",
        '<p>Leave 10 g of <a href="/teas/sencha">sencha</a> in a litre, in the fridge.</p>',
    ),
)

_WELCOME = '<p><a class="button" href="/shop">See all teas</a></p>'
_ABOUT = (
    '<p>Read about <a href="/shipping">shipping</a>, look at <a href="/teapot.svg">our teapot</a> '
    'or visit <a href="https://example.com/">another site</a>.</p>'
)

PAGES = {
    page.path: page
    for page in (
        ShopPage(
            "/", "Good tea, slowly", "Loose leaves, and guides.", _cards(_TEAS[:3]) + _WELCOME
        ),
        ShopPage("/teas/", "Teas", "Black, green, oolong, white and red.", _cards(_TEAS)),
        ShopPage("/guides/", "Guides", "How to get the best from a leaf.", _cards(_GUIDES)),
        *_TEAS,
        *_GUIDES,
        ShopPage("/about", "About", "This shop exists to be crawled.", _ABOUT),
        ShopPage("/shipping", "Shipping", "We deliver anywhere on the loopback interface."),
        ShopPage(
            "/offers/winter", "Winter offer", "No page links here: only the sitemap knows it."
        ),
        ShopPage("/cart/", "Your cart", "robots.txt asks crawlers to stay out of here."),
    )
}
REDIRECTS = {"/shop": "/teas/"}
# The page that no cache keeps.
COOKIES = {"/offers/winter": "seen_offer=winter; Path=/offers"}
NOT_FOUND = ShopPage("", "Not found", "There is no such page.")
_DISALLOWED = "/cart/"


def robots_txt(origin: str) -> str:
    return f"User-agent: *\nDisallow: {_DISALLOWED}\n\nSitemap: {origin}/sitemap.xml\n"


def sitemap(origin: str) -> str:
    paths = (path for path in PAGES if not path.startswith(_DISALLOWED))
    entries = "".join(f"  <url><loc>{origin}{path}</loc></url>\n" for path in paths)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</urlset>\n'
    )
