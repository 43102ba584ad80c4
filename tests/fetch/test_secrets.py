"""What is hidden, and that hiding changes no request."""

import pytest

from crawlpolicy.fetch.secrets import Secrets
from crawlpolicy.policy.loading import parse_policy
from crawlpolicy.urls import resolve

SITE = "https://a.test"


def load(seed=SITE, role="{name: m, cookies: {a: b}}", **variables):
    text = (
        f"seeds: {{kind: static_list, params: {{urls: '{seed}'}}}}\nsimulation: {{roles: [{role}]}}"
    )
    policy = parse_policy(text, arguments=variables, fallback={})
    return policy, Secrets(policy.source.secrets, policy.source.placeholders)


@pytest.mark.parametrize("word", ["business", "1", "20240101", "summer2024", "small-business"])
@pytest.mark.parametrize(
    "credential",
    ["cookies: {plan: '%s'}", "cookies: {session: '%s'}", "basic: {user: a, password: '%s'}"],
)
def test_an_ordinary_value_stays_in_urls_and_documents(credential, word):
    _, secrets = load(role=f"{{name: m, {credential % word}}}")
    url = f"{SITE}/{word}/"

    assert secrets.hide((url,), SITE) == (url,)
    assert secrets.redact_distinct(f"Our {word} plan") == f"Our {word} plan"
    assert secrets.redact(f"{url} failed") == f"{url} failed"
    assert (word in secrets.redact(f"sent {word}")) == ("plan" in credential)


@pytest.mark.parametrize("key", ["k9Zq81LmPw", "a+b/c9Zq81==", "it's é 9Zq81", "demo", "7"])
@pytest.mark.parametrize("path", ["/demo/7?key=${API_KEY}&n=77", "/feed/${API_KEY}/x"])
def test_a_seed_holds_its_placeholder_and_is_sent_as_written(path, key):
    policy, secrets = load("${site}" + path, API_KEY=key, site=SITE)
    [seed], sent = policy.listed, resolve(SITE + path.replace("${API_KEY}", key))

    assert seed.url == resolve(SITE + path)
    assert secrets.fill(seed.url) == sent
    assert secrets.hide((sent,), SITE) == (seed.url,)
    assert policy.source.arguments == {"API_KEY": "***", "site": SITE}


def test_a_parameters_name_makes_a_variable_secret_and_its_rotation_changes_nothing():
    one, other = (load(SITE + "/?key=${K}", K=key)[0] for key in ("k9Zq81LmPw", "p0Xw72KnQr"))

    assert one.listed == other.listed
    assert one.source.fingerprint == other.source.fingerprint
    assert one.source.arguments == {"K": "***"}


def test_a_password_in_a_link_is_not_stored_and_the_link_is_sent_whole():
    _, secrets = load(role="{name: m, basic: {user: a, password: blue-widget-2024}}")
    [stored] = secrets.hide((f"{SITE}/blue-widget-2024/",), SITE)

    assert "widget" not in stored
    assert secrets.fill(stored) == f"{SITE}/blue-widget-2024/"


def test_a_link_that_spells_out_a_placeholder_does_not_get_the_secret():
    _, secrets = load(SITE + "/?key=${API_KEY}", API_KEY="k9Zq81LmPw")
    ours, other = secrets.hide((SITE + "/?q=${API_KEY}", SITE + "/?q=${other}"), SITE)

    assert secrets.refusal_of(ours).startswith("unsafe")
    assert (other, secrets.refusal_of(other)) == (SITE + "/?q=${other}", None)


def test_a_session_in_a_link_is_stored_by_name_and_sent_with_its_newest_value():
    secrets = Secrets([])
    cookies = {"PHPSESSID": "a1b2c3d4|e5", "last": "a-long-list-of-products", "csrf": "f6g7h8i9j0"}
    secrets.add_cookies(cookies.items(), {SITE}, is_login=True)
    links = (f"{SITE}/?s=a1b2c3d4%7Ce5", f"{SITE}/a-long-list-of-products", f"{SITE}/?f6g7h8i9j0")
    page, plain, action = secrets.hide(links, SITE)

    assert "a1b2" not in page
    assert (secrets.fill(page), plain) == links[:2]
    assert secrets.refusal_of(action)
    secrets.add_cookies([("PHPSESSID", "z9y8x7w6v5")], {SITE}, is_login=True)
    assert secrets.fill(page) == f"{SITE}/?s=z9y8x7w6v5"
    secrets.end_session()
    assert secrets.refusal_of(page)
