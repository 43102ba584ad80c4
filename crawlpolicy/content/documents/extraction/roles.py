"""What an element's tag, class and id say it is for."""

import re
from functools import lru_cache

# The order is part of the model: train it again after a change.
_WORDS = {
    "main": "<main>",
    "article": "<article> articlebody",
    "header": "<header> header masthead topbar",
    "footer": "<footer> footer copyright colophon foot contentinfo",
    "aside": "<aside> aside sidebar complementary rail side",
    "form": "<form> <label> <fieldset> form field login signin register search",
    "list": "<ul> <ol> <dl>",
    "table": "<table>",
    "figure": "<figure> caption credit image img photo gallery video",
    "quote": "<blockquote> quote",
    "section": "<section> section",
    "hidden": "<hidden> hidden hide sr visually invisible reader mobile",
    "content": "content body text prose rte richtext rich markdown wysiwyg",
    "entry": "entry article story blog",
    "post": "post message topic thread answer question reply cooked postbody forum",
    "comments": "comments comment commentlist disqus respond",
    "consent": "cookie cookies consent gdpr onetrust cookiebot cky cmplz",
    "related": "related recommended recommendations recommendation similar popular trending "
    "upsell upsells relatedposts yarpp",
    "menu": "menu nav navbar navigation submenu megamenu mega dropdown breadcrumb breadcrumbs "
    "pagination pager toolbar skip prev next",
    "share": "share sharing social sharedaddy follow",
    "promotion": "newsletter subscribe subscription signup cta promo ad ads advert advertisement "
    "sponsor sponsored banner announcement",
    "overlay": "modal popup dialog overlay drawer tooltip popover flyout offcanvas cart minicart",
    "byline": "author byline bio meta date time tags tag categories category",
    "member": "user username signature profile avatar stats badge reactions vote actions controls",
    "product": "product products price pdp",
    "description": "description details detail specs specifications features overview summary "
    "intro excerpt",
    "review": "review reviews rating testimonial testimonials",
    "card": "card item teaser tile grid listing result results",
    "slider": "carousel slider swiper slick slide",
    "filter": "filter filters facet facets sort refinement",
    "contents": "toc contents",
    "panel": "faq faqs accordion tab tabs tabpanel <details>",
    "title": "hero title heading headline",
    "button": "btn button",
    "widget": "widget",
    "recent": "recent latest also more featured",
}
ROLES = tuple(_WORDS)
_ROLE_OF_WORD = {word: n for n, words in enumerate(_WORDS.values()) for word in words.split()}
TAG_ROLES: dict[str, tuple[int, ...]] = {
    word[1:-1]: (n,) for word, n in _ROLE_OF_WORD.items() if word[0] == "<"
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These tell an element's state or topic (`has-sidebar`, `tag-cookies`), or are utility classes.
_NO_ROLE = re.compile(
    r"(?<!\S)(?:(?:has|no|with|is|tag|category|overflow|text|grid)-\S*|[^\s:\[]*[:\[]\S*)"
)
MAX_NAMES = 300


@lru_cache(maxsize=8192)
def roles_of(names: str) -> tuple[int, ...]:
    """Return the places in ROLES of the roles that the words of a class or id suggest."""
    words = map(str.lower, _WORD.findall(_NO_ROLE.sub("", names)))
    return tuple({_ROLE_OF_WORD[word] for word in words if word in _ROLE_OF_WORD})
