"""A login form is sent as a browser would send it."""

import pytest

from crawlpolicy.content.html.forms import (
    MAX_COMPLAINT,
    asks_for_password,
    fill_login_form,
    login_complaint,
)

URL = "https://shop.test/account/login?next=/"
GIVEN = {"log": "ann", "pwd": "s3cret"}
INPUTS = "<input name=log value=old><input type=PASSWORD name=pwd>"


def fill(html, given=GIVEN):
    return fill_login_form(html.encode(), "text/html; charset=utf-8", URL, given)


@pytest.mark.parametrize(
    ("controls", "sent"),
    [
        ("<input type=hidden name=t value='a&amp;é'>", [("t", "a&é")]),
        ("<input name=a><input value=nameless><input name=b disabled>", [("a", "")]),
        ("<fieldset disabled><input name=a></fieldset>", []),
        ("<input type=checkbox name=a><input type=checkbox name=b checked>", [("b", "on")]),
        (
            "<input type=radio name=a value=1><input type=radio name=a value=2 checked>",
            [("a", "2")],
        ),
        ("<select name=a><option> x <option>y</select>", [("a", "x")]),
        ("<select name=a><option>x<option value='' selected>y</select>", [("a", "")]),
        ("<select name=a multiple><option>x</select>", []),
        ("<textarea name=a>text</textarea>", [("a", "text")]),
        ("<button name=a value=1></button><input type=submit name=b>", [("a", "1")]),
        ("<button type=button name=a></button><input type=reset name=b>", []),
        ("<input type=hidden name=log value=twice>", []),
        ("</form><input name=a form=f><input name=b>", [("a", "")]),
    ],
)
def test_the_forms_own_fields_go_with_the_given_ones(controls, sent):
    assert fill(f"<form id=f>{INPUTS}{controls}</form>").fields == [*GIVEN.items(), *sent]


@pytest.mark.parametrize(
    ("html", "action"),
    [
        (f"<form>{INPUTS}", URL),
        (f"<base href=/b/><form action=''>{INPUTS}", URL),
        (f"<base href=/b/><form action='in#top'>{INPUTS}", "https://shop.test/b/in"),
        (f"<form>{INPUTS}<button name=go formaction=/go>", "https://shop.test/go"),
        (f"<form><input name=log></form><form action=/in>{INPUTS}", "https://shop.test/in"),
        (
            "<form><input type=password><input type=password></form>"
            "<form action=/in><input type=password>",
            "https://shop.test/in",
        ),
    ],
)
def test_the_login_form_is_chosen_and_its_action_resolved(html, action):
    assert fill(html).action == action


@pytest.mark.parametrize("html", ["", INPUTS, "<form><input name=search></form>"])
def test_a_page_without_a_login_form_gives_none(html):
    assert fill(html) is None


def test_a_given_name_picks_the_button_or_is_added_and_no_value_is_shown():
    given = {**GIVEN, "b": "go", "otp": "1"}
    form = fill(f"<form>{INPUTS}<input type=submit name=a><input type=submit name=b>", given)

    assert form.fields == list(given.items())
    assert "s3cret" not in repr(form)


@pytest.mark.parametrize(
    ("html", "complaint"),
    [
        ("<p class=alert>Sale<div id=login_error><b>Error:</b>\n wrong</div>", "Error: wrong"),
        ("<p role=alert></p><p class=error>No\x1b[2J", r"No\x1b[2J"),
        ("<div hidden><p class=error hidden>Required</div>", None),
        ("<body class=error><div class=error>Name <input></div><p class=errorless>Hi", None),
        ("<p class=error>" + "x" * 999, "x" * (MAX_COMPLAINT - 1) + "…"),
    ],
)
def test_the_complaint_is_the_visible_error_as_one_short_line(html, complaint):
    assert login_complaint(html.encode(), "text/html") == complaint


def test_only_a_password_input_asks_for_a_password():
    assert asks_for_password(INPUTS.encode(), "text/html")
    assert not asks_for_password(b"<input name=password><!-- <input type=password> -->", "")
