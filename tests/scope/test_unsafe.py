"""A logged-in crawl keeps away from what a GET can change, and from nothing like it."""

import pytest

from crawlpolicy.scope.unsafe import unsafe_reason

UNSAFE = {
    "a logout": """
        /wp-login.php?action=logout&_wpnonce=1 /my-account/customer-logout/ /?customer-logout=true
        /user/logout /?q=user/logout /accounts/logout/ /users/sign_out /customer/account/logout/
        /index.php?option=com_users&task=user.logout /login/logout.php?sesskey=a /Account/LogOff
        /index.php?route=account%2Flogout /?mylogout= /wiki/Special:UserLogout /LOG%4Fut
        /log%256Fut /logout;jsessionid=1 /SignOut.aspx /ucp.php?mode=logout /?action=log_out
    """,
    "administration": """
        /wp-admin /blog/wp-admin/post-new.php //WP-Admin/ /wp%2Dadmin/ /wp-login.php /en/admin/
        /?q=admin/config /administrator/index.php /admin_1x9k2/dashboard /admin.php /backend/
    """,
    "a nonce": """
        /?_wpnonce=1 /?a=1&amp;_wpnonce=1 /?%5FWPNONCE=1 /?_ajax_nonce=1 /flag/1?token=a
        /?csrfmiddlewaretoken=a /?authenticity_token=a /config/view.php?sesskey=a /?form_key=a
        /?0123456789abcdef0123456789abcdef=1
    """,
    "changes something": """
        /?add-to-cart=7 /cart/?remove_item=a /?wc-ajax=checkout /node/1/delete /node/add/page
        /posts/1/edit /posts/1?_method=DELETE /checkout/cart/add/product/1 /?action=trash
        /?task=article.publish /?do=deleteAll /newsletter/unsubscribe /?delete[]=1
    """,
}
SAFE = """
    / /blog/administration-of-justice /?page=2 /author/admin/ /tag/logout /badminton /admins-guide
    /about/administration /blog/how-to-log-out /catalog-outlet /blogout /?s=logout /?q=green+tea
    /deleted-scenes /editorial /cart/ /?action=view /?announce=1 /?pageToken=a /?orderby=update
    /login?next=/admin/ /wp-content/a.pdf /my-account/orders/ /?mode=list /100%25 /%ff?%
"""


@pytest.mark.parametrize(("kind", "path"), [(k, p) for k in UNSAFE for p in UNSAFE[k].split()])
def test_an_unsafe_url_is_named_for_what_it_looks_like(kind, path):
    reason = unsafe_reason(f"https://shop.test{path}")

    assert reason.startswith("unsafe: looks like ")
    assert reason.endswith(kind)


@pytest.mark.parametrize("path", SAFE.split())
def test_a_near_miss_passes_whatever_its_host_is_called(path):
    assert unsafe_reason(f"https://admin.shop.test{path}") is None
