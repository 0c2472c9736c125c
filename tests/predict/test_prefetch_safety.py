"""What must never be prefetched."""

import json

import polars as pl
import pytest

from tests.lines import line, walk
from tests.predict.entries import entries
from trodden import Sessions, TroddenError
from trodden.predict import prefetch
from trodden.predict.prefetching.actions import may_act
from trodden.sessions import Account

ACTING = """
    /logout /Logout.aspx /users/sign_out /account/sign-out/ /auth/logoff /Account/LogOff /doLogout.do /log/out /log%6Fut
    /log%256Fut /j_spring_security_logout /connect/endsession /Shibboleth.sso/Logout /session/destroy /exit.php
    /ｌｏｇｏｕｔ /cache/flush
    /index.php?title=Special:UserLogout /index.php?route=account/logout /?page=logout /ucp.php?mode=logout /logout2
    /abmelden /d%C3%A9connexion /cerrar-sesi%C3%B3n /sair /esci /uitloggen /logga-ut /wyloguj /odhlásit /çıkış /выход
    /выйти /ログアウト /退出登录 /로그아웃 /تسجيل-الخروج /đăng-xuất /kirjaudu-ulos /log-ud /αποσύνδεση
    /cart /cart/add/12 /AddToCart.aspx?id=3 /add2cart /shop/add-to-basket/9 /checkout/onepage /warenkorb /panier /koszyk
    /?add-to-cart=12 /wishlist/index/add /buy/12 /order/place /thank-you /корзина /indkøbskurv
    /giỏ-hàng /posts/3/delete /deleteUser.php?id=3 /item/remove /löschen/3 /loeschen /supprimer/3 /eliminar /usuń/3
    /删除 /newsletter/unsubscribe /please-unsubscribe-me-from-everything /posts/3/like /vote.php?id=2 /poll/vote-up
    /follow/ann /notifications/mark-all-read /admin /backoffice/users /wp-admin/post.php /user/3/ban /node/3/edit
    /page?action=purge /doku.php?do=anything /index.php?task=item.publish /x?cmd=1 /x?op=7 /x?_wpnonce=1 /x?sesskey=1
    /set-language/de /lang/de /switchLocale /?lang=de /currency/eur /otp/send /resend-code /verify-email /password/reset
    /out/12 /go/partner /redirect.php?id=4 /click.php?id=3 /download/3 /export.php /login /oauth/authorize
    /accept-cookies
"""
HARMLESS = """
    / /about /pricing /blog/2024/why-we-like-small-teams /catalog-outdoor /blog-outline /design-office /cartography
    /whats-new.html /what-we-do /docs/getting-started /docs/quick-start /address /settings-explained /books/dune
    /shop/jackets/alpine-jacket /article.php?id=7 /?p=12 /index.php?title=Main_Page /café /новости /製品 /de/produkte
"""


def test_urls_that_act_are_known_in_many_spellings():
    urls = pl.Series(ACTING.split())
    assert urls.filter(~may_act(urls)).to_list() == []


def test_ordinary_pages_are_not_taken_for_actions():
    urls = pl.Series(HARMLESS.split())
    assert urls.filter(may_act(urls)).to_list() == []


def plan_for(target, account=None, size=1_000, others=None, visitors=40, **options):
    """Forty visits go from /home to `target`, and then to /end. Two more enter at each of those."""
    rows = [
        (n, n % visitors, page, size if page == target else 1_000)
        for n, pages in enumerate([("/home", target, "/end")] * 40 + [[target], ["/end"]] * 2)
        for page in pages
    ]
    views = pl.DataFrame(rows, schema=["session", "visitor", "page", "bytes"], orient="row").with_columns(url="page")
    return prefetch(Sessions(views, others, account), budget="1000%", cache_size="100%", **options)


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("//evil.example/", "not_a_path"),
        ("/\\evil.example", "not_a_path"),
        ("/\t/evil.example", "not_a_path"),
        ("/\n/evil.example", "not_a_path"),
        ("/%2Fevil.example", "not_a_path"),
        ("/%5Cevil.example", "not_a_path"),
        ("/.//evil.example", "not_a_path"),
        ("/a/%2e%2e/b", "not_a_path"),
        ("/a?page=https://evil.example/", "not_a_path"),
        ("https://evil.example/", "not_a_path"),
        ("evil.example/a", "not_a_path"),
        ("javascript:alert(1)", "not_a_path"),
        ("/</script><script>alert(1)", "not_a_path"),
        ('/a"b', "not_a_path"),
        ("/a\n", "not_a_path"),
        ("/" + "a" * 3_000, "not_a_path"),
        ("/invoices/:id", "has_id"),
        ("/account/sign-out", "may_act"),
    ],
    ids=lambda each: ascii(each[:30]),
)
def test_a_refused_url_is_in_none_of_the_sites_files(target, reason, tmp_path):
    plan = plan_for(target, allow=[] if reason == "may_act" else ["*"])
    plan.write(tmp_path)
    assert plan.left_out.select("url", "reason").rows() == [(target, reason)]
    assert json.loads((tmp_path / "rules.json").read_text()) == {}
    assert sorted((tmp_path / "warm.txt").read_text().split()) == ["/end", "/home"]
    assert (tmp_path / "prefetch.js").read_text().endswith("{\n});\n")


def test_a_plain_url_is_listed():
    assert plan_for("/middle").rules["url"].sort().to_list() == ["/end", "/middle"]


@pytest.mark.parametrize(
    ("target", "settings", "reason"),
    [
        ("/manual.PDF", {}, "download"),
        ("/archive.tar.gz", {"size": None}, "download"),
        ("/film", {"size": 5_000_000}, "download"),
        ("/long-read", {"size": 90_000, "max_size": "50kB"}, "download"),
        ("/contact", {"others": pl.DataFrame({"type": ["post"], "page": ["/contact"]})}, "takes_posts"),
    ],
)
def test_downloads_and_forms_are_not_prefetched_but_what_follows_them_is(target, settings, reason):
    plan = plan_for(target, **settings)
    assert plan.left_out.select("url", "reason").rows() == [(target, reason)]
    assert plan.rules["url"].to_list() == ["/end"]
    assert target not in plan.warm


def test_a_post_from_before_the_window_still_counts():
    posts = pl.DataFrame({"session": [0], "type": ["post"], "page": ["/contact"]})
    assert plan_for("/contact", others=posts, window=30).rules["url"].to_list() == ["/end"]


def test_never_rules_out_and_allow_rules_in():
    assert plan_for("/members/area", never="/members/*").rules.is_empty()
    assert "/docs/install" not in plan_for("/docs/install").rules["url"]
    assert "/docs/install" in plan_for("/docs/install", allow=["/docs/*"]).rules["url"]
    assert plan_for("/docs/install", allow=["/docs/*"], never=["*/install"]).rules.is_empty()


def test_what_only_two_people_saw_is_not_published():
    plan = plan_for("/draft", visitors=2)
    assert (plan.rules.height, plan.warm) == (0, [])


def test_a_forward_proxys_log_is_refused():
    with pytest.raises(TroddenError, match="other people's sites"):
        plan_for("/middle", Account(forward_proxy=True))


def test_of_several_sites_only_the_busiest_is_listed(read_lines):
    steps = [("shop.example", "/"), ("shop.example", "/hats/"), ("shop.example.org", "/a"), ("shop.example.org", "/b")]
    lines = [
        f"{host}:443 " + line(60 * n + at, path, f"192.0.2.{n}")
        for n in range(1, 41)
        for at, (host, path) in enumerate([*steps, ("shop.example", "/")])
    ]
    lines += [f"shop.example:443 {each}" for each in entries(["/", "/hats/"])]
    plan = prefetch(read_lines(lines), budget="1000%", cache_size="100%")
    assert plan.rules.select("page_url", "url").rows() == [("/", "/hats/")]
    assert plan.warm == ["/", "/hats/"]
    assert "these rules are for shop.example." in plan.notes[0]


def test_urls_are_written_as_the_site_serves_them(read_lines):
    pages = ["/docs/", "/caf%C3%A9/index.html", "/a.php?utm_source=x&id=7", "/it's"]
    untagged = [page.replace("utm_source=x&", "") for page in pages]
    visits = (walk(untagged if n % 4 else pages, f"192.0.2.{n}", 60 * n) for n in range(1, 41))
    rules = prefetch(read_lines(entries(untagged) + [each for visit in visits for each in visit])).rules
    assert rules["url"].sort().to_list() == ["/a.php?id=7", "/caf%C3%A9/index.html", "/it's"]
    assert rules["page"].sort().to_list() == ["/a.php?id=7", "/café", "/docs"]


def test_markup_in_a_url_stays_text(tmp_path):
    plan_for("/it's&amp;").write(tmp_path)
    text = (tmp_path / "rules.json").read_text()
    assert not set("<>&'") & set(text)
    assert json.loads(text)["/home"] == {"prefetch": [{"source": "list", "urls": ["/it's&amp;"]}]}


@pytest.mark.parametrize("referrers", [True, False])
def test_nobody_bookmarks_an_action_whatever_its_name(read_lines, referrers):
    shelf = ["/shop/tents", "/shop/boots", "/shop/packs"]
    actions, lines = ["/xq/zz", "/shop/grab", "/shop/put.php?id=1", "/leaf"], entries([*shelf, "/"] * 3)
    for n in range(200):
        step = 2_000 if n % 7 == 0 else 30  # a click after a long pause begins a visit
        lines += walk([shelf[n % 3], [*actions, "/shop/rare" if n < 20 else "/"][n % 5]], f"198.{n}.0.1", 100 * n, step)
    crawler = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
    lines += [line(0, page, "192.0.2.9", agent=crawler) for page in [*actions, "/shop/rare"]]
    plan = prefetch(
        read_lines(lines if referrers else [each.split(' "-" "')[0].split(' "https')[0] + "\n" for each in lines]),
        cache_size="100%",
    )
    assert not set(actions) & {*plan.rules["url"], *plan.warm}
    assert "/" in plan.rules["url"]
