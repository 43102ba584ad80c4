"""Fills in a login form as a browser would, reads its error message, and knows it again."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from crawlpolicy.content.html.parse import parse_html
from crawlpolicy.text import printable, shortened
from crawlpolicy.urls import resolve

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_COMPLAINT = 200

_TYPED = ("text", "email", "tel")
_NEVER_SENT = ("button", "reset", "file", "image")
# The surest first.
_COMPLAINTS = (
    "#login_error, #loginerrormessage, .woocommerce-error, .errornote, .errorlist",
    ".messages--error, .message-error, .alert-danger, .alert-error, .flash-error, .login-error",
    "[role=alert]",
    ".error, #error, .errors, .error-message, .invalid-feedback, .alert",
)
_UNSEEN = 'script, style, noscript, [hidden], [style*="display:none"], [style*="display: none"]'


@dataclass(frozen=True, slots=True)
class Form:
    """A filled-in form: the URL to post to, and the fields to send."""

    action: str
    fields: list[tuple[str, str]] = field(repr=False)


@dataclass(frozen=True, slots=True)
class PasswordPage:
    """What tells one page that asks for a password from another."""

    forms: frozenset[frozenset[str]]
    """For each form that asks for a password, the names of the fields that a visitor types in."""
    headings: tuple[str, ...]
    words: frozenset[str]


def fill_login_form(
    body: bytes, content_type: str, url: str, given: Mapping[str, str]
) -> Form | None:
    """Fill the form that has most of the given names, or else the one that asks for a password."""
    page = parse_html(body, content_type)
    forms = _forms(page)
    best = max(forms, key=lambda form: _fitness(forms[form], given), default=None)
    if best is None or _fitness(forms[best], given) == (0, 0):
        return None
    controls = forms[best]
    button = _button(controls, given)
    target = (button and _attribute(button, "formaction")) or _attribute(best, "action")
    action = resolve(target, _base(page, url)) if target.strip() else url
    if action is None:
        return None
    sent = (control for control in controls if _type(control) != "submit" or control is button)
    defaults = [(_name(node), value) for node in sent if _name(node) for value in _values(node)]
    return Form(action.partition("#")[0], _overlaid(defaults, given))


def login_complaint(body: bytes, content_type: str) -> str | None:
    """Return the page's own error message, on one line and cut short."""
    page = parse_html(body, content_type)
    _remove(page, _UNSEEN)
    for selector in _COMPLAINTS:
        for node in page.css(f"body :is({selector}):not(:has(input))"):
            if text := printable(" ".join(node.text().split())):
                return shortened(text, MAX_COMPLAINT)
    return None


def asks_for_password(body: bytes, content_type: str) -> bool:
    """Return whether the page asks for a password, other than to choose or change one."""
    return bool(_password_forms(parse_html(body, content_type)))


def read_password_page(
    body: bytes, content_type: str, only: Collection[str] = ()
) -> PasswordPage | None:
    """Describe a page that asks for a password. `only` limits the names of its other fields."""
    if b"password" not in body.lower():  # Few pages need a tree.
        return None
    page = parse_html(body, content_type)
    forms = frozenset(
        frozenset(
            _name(control)
            for control in controls
            if _type(control) == "password"
            or (_type(control) in _TYPED and (not only or _name(control) in only))
        )
        for controls in _password_forms(page)
    )
    if not forms:
        return None
    _remove(page, _UNSEEN)
    headings = tuple(" ".join(node.text().split()) for node in page.css("title, h1"))
    text = page.body.text(separator=" ") if page.body else ""
    return PasswordPage(forms, headings, frozenset(text.split()))


def _password_forms(page: LexborHTMLParser) -> list[list[LexborNode]]:
    """Return the controls of each form that asks for one password. A script needs no <form>."""
    forms = list(_forms(page).values())
    owned = {control for controls in forms for control in controls}
    loose = [control for control in page.css("input") if control not in owned]
    return [each for each in (*forms, loose) if sum(_type(c) == "password" for c in each) == 1]


def _remove(page: LexborHTMLParser, selector: str) -> None:
    # Innermost first, so that no node is touched after its parent has gone.
    for node in reversed(page.css(f"body :is({selector})")):
        node.decompose()


def _forms(page: LexborHTMLParser) -> dict[LexborNode, list[LexborNode]]:
    """Each form's enabled controls. A `form` attribute claims one from anywhere in the page."""
    forms: dict[LexborNode, list[LexborNode]] = {form: [] for form in page.css("form")}
    by_id = {form.id: form for form in reversed(forms) if form.id}
    for control in page.css(":is(input, button, select, textarea):not([disabled])"):
        around = list(_ancestors(control))
        if any(node.tag == "fieldset" and "disabled" in node.attributes for node in around):
            continue
        nearest = next((node for node in around if node.tag == "form"), None)
        owner = by_id.get(_attribute(control, "form"), nearest)
        if owner is not None:
            forms[owner].append(control)
    return forms


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) is not None:
        yield parent
        node = parent


def _fitness(controls: list[LexborNode], given: Mapping[str, str]) -> tuple[int, float]:
    """Score a form as a login form. One with two password fields is for signing up."""
    passwords = sum(_type(control) == "password" for control in controls)
    return len(given.keys() & map(_name, controls)), 1 / passwords if passwords else 0


def _button(controls: list[LexborNode], given: Mapping[str, str]) -> LexborNode | None:
    named = [control for control in controls if _type(control) == "submit" and _name(control)]
    return min(named, key=lambda button: _name(button) not in given, default=None)


def _base(page: LexborHTMLParser, url: str) -> str:
    base = page.css_first("base[href]")
    return (base and resolve(_attribute(base, "href"), url)) or url


def _values(control: LexborNode) -> list[str]:
    if control.tag == "textarea":
        return [control.text()]
    if control.tag == "select":
        return _chosen(control)
    if _type(control) in ("checkbox", "radio"):
        return [_attribute(control, "value", "on")] if "checked" in control.attributes else []
    return [] if _type(control) in _NEVER_SENT else [_attribute(control, "value")]


def _chosen(select: LexborNode) -> list[str]:
    options = select.css("option[selected]")
    if "multiple" not in select.attributes:
        options = options[-1:] or select.css("option:not([disabled])")[:1]
    enabled = (option for option in options if "disabled" not in option.attributes)
    return [_attribute(option, "value", " ".join(option.text().split())) for option in enabled]


def _overlaid(defaults: list[tuple[str, str]], given: Mapping[str, str]) -> list[tuple[str, str]]:
    """A given value is sent once, in its field's place; those without a field come last."""
    unplaced = dict(given)
    fields = []
    for name, value in defaults:
        if name not in given or name in unplaced:
            fields.append((name, unplaced.pop(name, value)))
    return [*fields, *unplaced.items()]


def _type(control: LexborNode) -> str:
    return _attribute(control, "type").lower() or ("submit" if control.tag == "button" else "text")


def _name(control: LexborNode) -> str:
    return _attribute(control, "name")


def _attribute(node: LexborNode, name: str, absent: str = "") -> str:
    return node.attributes.get(name, absent) or ""
