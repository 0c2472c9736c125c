import random
import string

import polars as pl
import pytest

from tests.lines import SITE, line, walk
from trodden.ingest.lines.masking import masked
from trodden.ingest.lines.page_names import Naming, plain_url, split_urls
from trodden.ingest.lines.resource_types import kinds_of_urls
from trodden.sessions import matches


def named(url, **options):
    return Naming(**options).name(split_urls(pl.Series([url]))).row(0)


@pytest.mark.parametrize(
    ("url", "page", "served"),
    [
        ("/a/", "/a", "/a/"),
        ("/a/index.html?utm_source=x#top", "/a", "/a/index.html"),
        ("/index.htm", "/", "/index.htm"),
        ("//a", "/a", "//a"),
        ("/st%C3%A4dte/", "/städte", "/st%C3%A4dte/"),
        ("/caf%E9", "/caf%E9", "/caf%E9"),
        ("/a%0Ab", "/a%0Ab", "/a%0Ab"),
        ("/cart;jsessionid=1A2B", "/cart", "/cart"),
        ("/article.php?token=s3cret&id=7", "/article.php?id=7", "/article.php?id=7"),
        ("/a;lang=en/b;id=7;s=1?x=1", "/a/b?id=7", "/a/b?id=7"),
        ("/(S(lit3py55t21z5v55vlm25s55))/cart.aspx", "/cart.aspx", "/cart.aspx"),
        ("/?X-ARR-LOG-ID=2ec4b8ad", "/", "/"),
        ("/index.php?thread/12-kilns&s=1", "/index.php?thread/12-kilns", "/index.php?thread/12-kilns"),
        ("/open?k9Zq/x7Lm2+Qe", "/open", "/open"),
        ("/app/#/inbox", "/app/#/inbox", "/app/#/inbox"),
        ("/?p=12", "/?p=12", "/?p=12"),
        ("/w?title=A%20B&id=1", "/w?id=1&title=A B", "/w?id=1&title=A%20B"),
        ("/viewtopic.php?t=5&sid=9", "/viewtopic.php?t=5", "/viewtopic.php?t=5"),
        ("/a?t=5&fbclid=7", "/a", "/a"),
        ("/u/ann%40example.com/edit", "/u/:id/edit", "/u/:id/edit"),
        ("/o?id=37d3b8db-30bf-4474-ae27-57f6dc1f0f24", "/o?id=:id", "/o?id=:id"),
        ("https://ann:pw@www.Example.org:443", "/", "/"),
    ],
)
def test_a_url_gives_its_page_and_the_url_that_serves_it(url, page, served):
    assert named(url) == (page, served)


@pytest.mark.parametrize("start", ["", "https://www.Example.org:8443", "example.org"])
@pytest.mark.parametrize("path", ["/", "/a/", "/a/index.html", "//a", "/st%C3%A4dte?x=1#top", "/a;s=1/b"])
def test_one_url_is_named_as_a_table_of_them_is(start, path):
    assert plain_url(start + path)[:2] == (split_urls(pl.Series([start + path]))["host"].item(), named(start + path)[0])


def test_naming_options():
    assert named("/list?colour=red&x=1", keep_param=["colour"])[0] == "/list?colour=red"
    assert named("/commit/" + "ab12" * 10, keep_ids=["/commit/*"])[0] == "/commit/" + "ab12" * 10
    assert named("/reset/" + "ab12" * 10, keep_ids=["/commit/*"])[0] == "/reset/:id"
    assert named("/Shop/Index.HTML?id=Ab", folds_case=True) == ("/shop?id=Ab", "/Shop/Index.HTML?id=Ab")


@pytest.mark.parametrize(
    "alphabet",
    [
        string.ascii_letters + string.digits,
        string.ascii_letters + string.digits + "-_",
        string.ascii_lowercase + string.digits,
        "0123456789ABCDEFGHJKMNPQRSTVWXYZ",
        "0123456789abcdef",
    ],
)
def test_random_tokens_are_masked(alphabet):
    rng = random.Random(0)
    tokens = ["".join(rng.choices(alphabet, k=rng.choice([20, 24, 32, 43]))) for _ in range(2000)]
    found = masked(pl.Series([f"/t/{token}/x" for token in tokens if any(map(str.isdigit, token))]))
    assert (found == "/t/:id/x").mean() > 0.98


@pytest.mark.parametrize(
    "path",
    [
        "/guides/Worker_Safety_Standard_of_1992",
        "/2013/07/22/spring-3-2-3-spring-mvc-hibernate-4-2-3-jpa-2-on-cloudbees",
        "/shop/iPhone15ProMax256GBBlack",
        "/tv/samsung-ue55tu7020kxxu-4k-smart-tv",
        "/files/AnnualReport2024FinalVersion2.pdf",
        "/blog/k8s-i18n-and-a11y-for-b2b-saas-on-ec2",
        "/docs/AbstractSingletonProxyFactoryBean",
        "/img/logo@2x.png",
        "/@handle/post",
    ],
)
def test_words_are_not_masked(path):
    assert masked(pl.Series([path])).item() == path


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("/guide.pdf", "page"),
        ("/docs/api/search", "page"),
        ("/docs/admin", "page"),
        ("/category/node.js/", "page"),
        ("/feedback", "page"),
        ("/faq?utm_content=banner.png", "page"),
        ("/index.php?title=File:Map.png", "page"),
        ("/A.PNG?v=3", "asset"),
        ("/get.php?name=site.css", "asset"),
        ("/thumb.aspx?u=/a/b.jpg&w=80", "asset"),
        ("/favicon.ico", "icon"),
        ("/blog/feed/", "feed"),
        ("/?feed=rss2", "feed"),
        ("/api/cart", "background"),
        ("/post/?relatedposts=1", "background"),
        ("/wp-admin/admin-ajax.php", "background"),
        ("/wp-admin/edit.php", "admin"),
        ("/pricing?_rsc=1x", "speculative"),
    ],
)
def test_kinds_of_request(url, kind):
    assert kinds_of_urls(split_urls(pl.Series([url])))["kind"].item() == kind


@pytest.mark.parametrize(
    ("pattern", "fits", "misses"),
    [
        ("/blog/*", ["/blog", "/blog/a/b", "example.org/blog/a", "/blog?page=2"], ["/blogs", "/x/blog/a"]),
        ("/about/", ["/about"], ["/about/us"]),
        ("/", ["/", "example.org/"], ["/a"]),
        ("*.pdf", ["/a/b.pdf"], ["/apdf"]),
        ("/a.php?id=*", ["/a.php?id=1"], ["/a.phpxid=1"]),
        ("https://www.example.org/a", ["example.org/a", "/a"], ["example.com/a"]),
    ],
)
def test_page_patterns(pattern, fits, misses):
    found = pl.DataFrame({"page": fits + misses}).filter(matches(pl.col("page"), [pattern]))
    assert found["page"].to_list() == fits


def test_referrers_sources_and_campaigns(read_lines):
    views = read_lines(
        [
            *walk(["/?utm_campaign=spring+sale", "/a", "/b"], referrer="https://search.yahoo.com/search?p=private"),
            line(0, "/a", "192.0.2.2", referrer="https://forum.example.net/thread?id=secret"),
            line(1, "/a", "192.0.2.3"),
            line(2, "/a", "192.0.2.4", referrer="http://192.0.2.4/mine"),
        ]
    ).views
    assert views.select("referrer", "source", "campaign").rows() == [
        ("https://search.yahoo.com/search", "yahoo.com", "spring sale"),
        ("/", "internal", None),
        ("/a", "internal", None),
        ("https://forum.example.net/thread", "forum.example.net", None),
        (None, "direct", None),
        ("https://unnamed.invalid/mine", "unnamed.invalid", None),
    ]


def on(host, lines):
    return [f"{host}:443 {each}" for each in lines]


def test_a_stray_host_is_not_a_second_site(read_lines):
    people = [each for n in range(4) for each in walk(["/", "/a", "/b"], f"192.0.2.{n}")]
    sessions = read_lines(on("example.org", people) + on("stray.example", [line(500, "/", "192.0.2.9")]))
    assert sessions.pages.to_list() == ["/", "/a", "/b"]


def test_two_sites_are_named_by_host_until_one_is_chosen(read_lines):
    lines = on("www.example.org", walk(["/", "/a"])) + on("example.com", walk(["/", "/b"], "192.0.2.2", 5))
    both = read_lines(lines)
    assert both.to_lists() == [["example.org/", "example.org/a"], ["example.com/", "example.com/b"]]
    assert both.views.row(1, named=True)["url"] == "//example.org/a"
    assert both.views.row(1, named=True)["referrer"] == "example.org/"
    one = read_lines(lines, site="https://www.example.com/")
    assert (one.to_lists(), one.account.dropped) == ([["/", "/b"]], {"other_site": 2})


def test_referrers_reveal_sites_that_the_lines_do_not_name(read_lines):
    other = [each.replace(SITE, "https://example.com") for each in walk(["/", "/x", "/y"], "192.0.2.2", assets=True)]
    assert not read_lines(walk(["/", "/a", "/b"], assets=True)).account.warnings
    [warning] = read_lines(walk(["/", "/a", "/b"], assets=True) + other).account.warnings
    assert "several sites in this log (example.com, example.org)" in warning
    chosen = read_lines(walk(["/", "/a", "/b"], assets=True) + other, site="example.com")
    assert (chosen.to_lists(), chosen.account.dropped["other_site"]) == ([["/", "/x", "/y"]], 6)
    assert len(read_lines([*walk(["/", "/a", "/b"]), line(0, "/", "192.0.2.7")], site="example.org")) == 2


def test_views_say_whether_their_url_lacks_some_of_the_query(read_lines):
    views = read_lines(walk(["/a?", "/b?id=1", "/c?id=1&x=2", "/d?words", "/e&f"])).views
    assert views["query_dropped"].to_list() == [False, False, True, True, False]


def test_a_pattern_that_fits_nothing_is_pointed_out(read_lines):
    [warning] = read_lines(walk(["/a", "/b"]), exclude="/c", group=["/a=/x", "/d=/y"]).account.warnings
    assert "fits --group /d or --exclude /c." in warning
    [warning] = read_lines([*walk(["/a"]), *walk(["/b.css"] * 5)], include="/c").account.warnings
    assert "went to: Excluded pages (1)" in warning


def test_a_parameter_that_selects_content_is_pointed_out(read_lines):
    lines = [line(n, f"/show?story={n % 5}", f"192.0.2.{n}", size=1000 * (n % 5 + 1)) for n in range(40)]
    assert "--keep-param story" in read_lines(lines).account.notes[-1]
    assert len(read_lines(lines, keep_param="story").pages) == 5
    assert not any("--keep-param" in note for note in read_lines(lines, keep_param="story").account.notes)
