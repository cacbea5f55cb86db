"""Which links look as if they act."""

import random

import pytest

from ringcrawl.node.common.actions import areas, query_command, sign
from ringcrawl.node.common.outlinks import CONFIRMED, OTHER_METHOD, LinkKind, unpack_outlinks
from ringcrawl.node.parse.document import parse
from ringcrawl.node.parse.job import Document

SITE = "https://a.test"
HEX = "9d2c41f07be3a8569d2c41f07be3a856"
# As each application spells them.
ACTING = {
    "WordPress": f"""/wp-admin/ /wp-admin/post-new.php /?p=3&_wpnonce=5b1e07c9aa /wp-login.php?action=logout
        /shop/?add-to-cart=12 /cart/?remove_item={HEX} /post.php?post=63&action=trash /?wc-ajax=x&action=empty_cart""",
    "DokuWiki": """/doku.php?id=quay&do=edit /doku.php?id=quay&do=revert&rev=1 /doku.php?do=admin /quay?do[save]=1
        /doku.php?id=quay&sectok=a""",
    "MediaWiki": """/index.php?title=Quay&action=purge /index.php?title=Quay&veaction=edit /wiki/Special:UserLogout
        /index.php?title=Special:UserLogout&returnto=Quay /wiki/Quay?action=watch /wiki/Special%3AUserLogout
        /index.php?title=Quay&action=rollback&from=Ann&token=ab12cd34ef%2B%5C""",
    "Drupal": """/node/7/delete /user/logout /?q=node/7/delete /?q=admin/content /comment/3/approve
        /flag/flag/bookmark/7?token=Zx81_kLq0-aB /admin/modules""",
    "Joomla": f"/index.php?option=com_content&task=article.trash /index.php?cid=4&{HEX}=1 /administrator/index.php",
    "Moodle": "/course/mod.php?sesskey=aBcDeFgHiJ&hide=7 /course/view.php?id=2&edit=on /login/logout.php",
    "phpBB": f"""/posting.php?mode=delete&p=3 /ucp.php?mode=logout /viewforum.php?hash=1f2e3d4c&mark=topics
        /adm/index.php /mcp.php?i=main /viewtopic.php?t=3&sid={HEX}""",
    "SMF": f"/index.php?action=deletemsg;topic=1.0;msg=3 /index.php?action=sticky;topic=1;a1b2c3d4={HEX}",
    "vBulletin": "/editpost.php?p=3 /forumdisplay.php?do=markread /login.php?logouthash=1 /x.php?do=addsubscription",
    "Rails": "/users/sign_out /posts/7/edit /posts/7/archive /posts/7/toggle_pin /notifications/mark_all_as_read",
    "Django": "/accounts/logout/ /polls/7/delete/ /posts/delete/my-first-post/ /admin/auth/user/1/change/",
    "CakePHP": "/posts/delete/7 /posts/delete/id/7 /index.php/news/remove/7 /orders/close/7 /index.php?r=post/delete",
    "Struts": "/deleteInvoice.do?id=7 /user!delete.action /user/delete.html?id=7 /Account/LogOff /delete;jsessionid=1",
    "Atlassian": "/secure/WorkflowUIDispatcher.jspa?id=1&atl_token=B0 /pages/removepage.action?pageId=7",
    "Magento": "/checkout/cart/delete/id/7/ /wishlist/index/add/product/7/ /customer/account/logout/",
    "Jenkins": "/job/quay/doDelete /job/quay/7/stop /job/quay/disable /job/quay/build?delay=0sec&crumb=ab",
    "Redmine": "/projects/quay/wiki/Fees/edit /docs/42/delete /wiki/Fees/rename /-/edit/main/README.md",
    "News": "/vote?id=1&how=up /hide?id=1&auth=ab12cd34ef /users/ann/follow /newsletter/unsubscribe",
    "installed in a folder": """/blog/wp-admin/ /blog/admin/ /blog/delete /docs/wp-admin/about.php /wiki/logout
        /help/admin.php /help/tickets/delete.php /docs/logout""",
    "under other names": """/x?handler=Delete&id=5 /?dispatch=products.delete /?tx_news[action]=delete /?submit=Delete
        /?accion=eliminar /?mode=delete_cookies /?action=massdelete /?action=markpatrolled /j_spring_security_logout
        /job/x/doWipeOutWorkspace /cart/clear /users/bob/block /orders/1999/close /kb/intro/delete""",
    "plain PHP": """/delete.php /invoice_delete.php /list.php?del=7 /list.php?delete_id=7 /index.php?page=logout
        /?logout
        /x.php?cmd=rm /x.php?Action=Delete /x.php?op=DEL_USER /x?_method=DELETE /delete-invoice/7 /files/delete/a.pdf
        /a.pdf?action=delete /beitrag/7/l%C3%B6schen /account/logout/confirm /tags/delete?name=boats""",
}
READING = f"""
    /browse/ADM /team/backend/onboarding /video/watch?id=5 /login?next=/logout /?page=edit-distance /?do=markets
    / /help/how-to-delete-your-account /help/delete-account /docs/cli/delete /docs/api/logout.html /docs/admin/setup
    /wiki/Delete /wiki/Edit_conflict /wiki/Special:RecentChanges /wiki/Special:Log/move /wiki/User:Admin
    /blog/2031/edit-distance /blog/2031/archive /blog/archive /blog/delete-account /tag/delete
    /tag/delete/page/2
    /category/trash/?page=2 /author/admin/ /users/admin /questions/12/delete-branch /questions/12/remove-a-key-from-it
    /search?q=delete /search?q=logout /?s=edit+post /?q=and/or /doku.php?id=delete /doku.php?id=quay&do=index
    /index.php?title=Quay&action=view /index.php?title=Delete /index.php?title=Quay&action=history /?action=editorial
    /editorial/ /editions/7 /credits /deleted-scenes /news?page=2 /news?archive=2031
    /news/archive?year=2031 /news/archive/2 /news?order=asc /list?reset=1
    /watch?v=dQw4w9WgXcQ /products/watch /products/new /3/install/ /3/library/copy.html /?p=63 /?replytocom=3
    /js/logout.js /static/admin/css/base.css /img/delete.png /lib/edit/main.js /a.css?hash=1f2e3d4c5b
    /files/report.pdf?token=ab12cd34ef /items?page_token=ab12cd34ef /story?sid=1234 /?token=bitcoin /commit/?id={HEX}
    /group/quay/-/blob/main/admin/delete.php /administrative-law /?p=quay.git;a=commit /transactions?transaction=7
"""


@pytest.mark.parametrize("application", ACTING)
def test_links_that_act(application):
    assert [path for path in ACTING[application].split() if not sign(SITE + path)] == []


def test_pages_that_only_read_or_talk_of_acting():
    assert {path: why for path in READING.split() if (why := sign(SITE + path))} == {}
    assert not sign("https://logout.test/") and not sign("https://admin.a.test/")


@pytest.mark.parametrize("seed", ["/blog/wp-admin", "/blog/wp-admin/", "/blog/wp-admin/users.php"])
def test_a_seed_opens_its_own_area_but_no_command_in_it(seed):
    seeded = set(areas(SITE + seed)).__contains__
    assert not sign(f"{SITE}/blog/wp-admin/tools.php", seeded)
    assert "administration" in sign(f"{SITE}/shop/wp-admin/tools.php", seeded)
    assert "action=trash" in sign(f"{SITE}/blog/wp-admin/post.php?action=trash", seeded)


def test_a_command_in_the_query_is_seen_whatever_surrounds_it():
    rng, paths = random.Random(1), READING.split()
    for _ in range(300):
        pairs = [f"{rng.choice('abcxyz')}{n}={rng.randrange(99)}" for n in range(rng.randrange(4))]
        pairs.insert(rng.randrange(len(pairs) + 1), rng.choice(["do=edit", "ACTION=Delete", "op=%64elete", "del=1"]))
        url = f"{SITE}{rng.choice(paths).partition('?')[0]}?{rng.choice('&;').join(pairs)}"
        assert sign(url) and query_command(url), url


def outlinks(html):
    document = Document(f"{SITE}/", "text/html", "", [], None, html.encode(), 10**6, "test", False, actions=True)
    return {url.removeprefix(SITE): link_kind for url, link_kind in unpack_outlinks(parse(document).outlinks).items()}


@pytest.mark.parametrize(
    "markup",
    [
        'data-method="DELETE"',
        'data-turbo-method="post"',
        'data-confirm="Sure?"',
        'hx-delete="/x"',
        "onClick=\"return window.confirm('Sure?')\"",
        'onclick="event.preventDefault(); forms[0].submit()"',
        'class="button js-confirm"',
        'data-toggle="confirmation" hidden',
    ],
)
def test_markup_that_acts(markup):
    found = outlinks(f'<a href="/x" {markup}>x</a><a href="/y" rel="nofollow" {markup}>y</a><a href="/z">confirm</a>')
    mark = OTHER_METHOD if "-method" in markup or "hx-" in markup else CONFIRMED
    assert found == {"/x": LinkKind.LINK | mark, "/y": LinkKind.NOFOLLOW | mark, "/z": LinkKind.LINK}


def test_a_plain_link_outweighs_another_method_but_not_a_confirmation():
    html = '<a href=/a>Show</a><a href=/a data-method=delete>x</a><a href=/b>b</a><a href=/b data-confirm="?">b</a>'
    html += "<a href=/c data-method=get class=confirmed>c</a>"
    assert outlinks(html) == {"/a": LinkKind.LINK, "/b": CONFIRMED, "/c": LinkKind.LINK}


def test_a_column_of_links_that_say_delete():
    assert set(outlinks('<a href="/x?n=1">Delete</a><a href="/x?n=2">Delete</a>').values()) == {CONFIRMED}
    assert set(outlinks('<a href="/x?n=1">Delete</a><a href="/x?n=2">Deleting</a>').values()) == {LinkKind.LINK}
