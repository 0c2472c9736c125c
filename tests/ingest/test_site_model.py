import polars as pl
import pytest

import trodden
from tests.ingest.browsing import PAGES, browse, chrome, fetch, lines_of, nothing, paths, picture
from tests.lines import BROWSER, SITE, line, walk


def word(visit):
    return "".join(visit.random.choices("aeioubdfklmnrst", k=7))


def thumbnails(visit, page):
    for _ in range(6):
        visit.ask(f"/media/{word(visit)}", after=1, size=5000)


def lazy_thumbnails(visit, page):
    for _ in range(4):
        visit.ask(f"/t{visit.random.randrange(10**4)}", after=40, size=5000)


def call_to_its_own_path(visit, page):
    visit.ask(f"{page}?votes=1&n={visit.random.randrange(99)}", after=2, size=40)


def frame(visit, page):
    visit.ask("/embedded-map", after=1)
    visit.ask("/map.css", "/embedded-map", after=2)


def poll(visit, page):
    picture(visit, page)
    for seconds in (30, 60):
        visit.ask("/unread", after=seconds, size=12)


def offline_cache(visit, page):
    picture(visit, page)
    visit.ask("/sw.js", after=1)
    visit.ask("/offline", "/sw.js", after=20)


def beacon(visit, page):
    visit.ask("/collect", after=1, method="POST", status=204)


@pytest.mark.parametrize(
    "show", [thumbnails, lazy_thumbnails, call_to_its_own_path, frame, poll, offline_cache, beacon]
)
def test_what_a_page_loads_is_no_view(read_lines, show):
    sessions = read_lines(lines_of(visits := browse(show=show)))
    assert sessions.to_lists() == paths(visits)
    assert sessions.others.is_empty()
    assert "reload" not in sessions.account.dropped


def test_a_call_that_comes_alone_is_no_visit(read_lines):
    alone = line(50, "/about?votes=1&n=3", "192.0.2.9", referrer=f"{SITE}/about", size=40)
    assert len(read_lines([*lines_of(browse(show=call_to_its_own_path)), alone])) == 30


def test_crawlers_do_not_make_parts_of_pages(read_lines):
    crawls = [each for n in range(6) for each in walk([f"/old/{page}" for page in range(30)], f"192.0.2.{n}", step=1)]
    reader = [line(9000, "/old/7", "203.0.113.5", referrer="https://www.bing.com/")]
    assert read_lines(lines_of(browse()) + crawls + reader).views.filter(page="/old/7").height == 1


def fetching_ahead(target):
    """A hover fetches `target(page)`, and only some hovers end in a click."""

    def click(visit, page):
        visit.ask(target(visit.random.choice([each for each in PAGES if each != page])), after=-40, size=900)
        visit.ask(target(page), after=-1, size=900)

    return click


@pytest.mark.parametrize(
    "target",
    [
        lambda page: page,
        lambda page: f"{page}?_rsc=1x9",
        lambda page: f"{page}?partial=1",
        lambda page: f"{page.rstrip('/')}/__data.json",
        lambda page: f"{page.rstrip('/')}/_payload.json?7c1",
        lambda page: f"/_next/data/b1{page.replace('/', '/index') if page == '/' else page}.json",
        lambda page: f"/page-data{page if page != '/' else '/index'}/page-data.json",
        lambda page: f"{page if page != '/' else '/_root'}.data",
        lambda page: f"/fragments{page}",
        lambda page: f"/api/route?to={page}",
    ],
    ids=lambda target: target("/shop"),
)
def test_a_fetch_ahead_is_a_view_only_if_it_was_shown(read_lines, target):
    assert read_lines(lines_of(visits := browse(click=fetching_ahead(target)))).to_lists() == paths(visits)


def test_where_each_data_call_is_a_click_the_last_needs_no_proof(read_lines):
    visits = browse(click=lambda visit, page: visit.ask(f"{page}?_rsc=1"), show=nothing)
    assert read_lines(lines_of(visits)).to_lists() == paths(visits)


def test_a_page_fetched_long_before_is_placed_where_it_was_shown(read_lines):
    def show(visit, page):
        picture(visit, page)
        for other in PAGES * (len(visit.pages) == 1):
            visit.ask(f"{other}?_rsc=1", after=2)

    assert read_lines(lines_of(visits := browse(click=nothing, show=show))).to_lists() == paths(visits)


def test_a_page_that_a_cache_answered_takes_the_line_of_its_part(read_lines):
    visits = browse(click=lambda visit, page: page.startswith("/blog") or fetch(visit, page))
    sessions = read_lines(lines_of(visits))
    assert sessions.to_lists() == paths(visits)
    assert not sessions.views["inferred"].any()


def test_a_cached_page_that_only_a_click_shows_is_inferred(read_lines):
    visits = [
        each
        for each in browse(60, lambda v, page: page == "/shop" or fetch(v, page), nothing)
        if each.pages[-1] != "/shop"
    ]
    sessions = read_lines(lines_of(visits))
    assert sessions.to_lists() == paths(visits)
    assert set(sessions.views.filter("inferred")["page"]) == {"/shop"}


def test_referrers_cut_to_the_origin_show_no_home_page(read_lines):
    visits = browse(
        click=lambda visit, page: visit.ask(page, "/"), show=lambda visit, _: visit.ask("/a.png", "/", after=1)
    )
    assert read_lines(lines_of(visits)).to_lists() == paths(visits)


def test_pages_under_the_names_of_other_things(read_lines):
    def show(visit, page):
        picture(visit, page)
        visit.ask("/api/session", after=1, size=90)

    pages = ["/", "/api/client", "/api/errors", "/admin/setup", "/news/feed", "/guide/sitemap.xml"]
    assert read_lines(lines_of(visits := browse(pages=pages, show=show))).to_lists() == paths(visits)


def test_one_persons_admin_screens_are_no_pages(read_lines):
    owner = walk(["/admin", "/admin/posts", "/admin/posts/1"] * 3, assets=True)
    assert read_lines(lines_of(browse()) + owner).account.dropped["admin"] == 9


ROUTED = [f"/index.php?view={name}" for name in ("home", "news", "team", "prices", "jobs", "help")]


def test_a_query_that_visits_move_between_selects_content(read_lines, tmp_path):
    visits = browse(pages=ROUTED)
    assert read_lines(lines_of(visits)).to_lists() == paths(visits)
    trodden.add(tmp_path / "store", tmp_path / "lines.log")
    stored = trodden.read(tmp_path / "store")
    assert (len(stored.pages), stored.lengths.tolist()) == (6, [len(visit.pages) for visit in visits])
    assert "prices" not in str([pl.read_parquet(part).rows() for part in (tmp_path / "store").rglob("*.parquet")])


def test_a_search_and_a_sort_order_select_no_content(read_lines):
    def show(visit, page):
        picture(visit, page)
        if page == "/shop":
            visit.ask("/shop?order=price", after=20, size=visit.random.randrange(9000, 30_000))
        for seconds in (30, 45, 60) * (page == "/about"):
            visit.ask(f"/find?for={word(visit)}", after=seconds, size=visit.random.randrange(9000, 30_000))

    assert not read_lines(lines_of(browse(60, show=show))).pages.str.contains("?", literal=True).any()


def test_overrules(read_lines):
    lines = lines_of(browse(show=frame))
    assert "/embedded-map" in read_lines(lines, as_page=["/embedded-*"]).pages
    assert not read_lines(lines, not_page=["/blog/*"]).pages.str.starts_with("/blog").any()
    assert read_lines([line(0, "/report.json")], as_page="*.json").to_lists() == [["/report.json"]]


def test_a_post_keeps_its_action_and_a_scripts_post_is_no_event(read_lines):
    def show(visit, page):
        visit.ask("/?wc-ajax=refresh", after=1, method="POST")
        if page == "/contact":
            visit.ask("/?wc-ajax=checkout&user=ann", after=50, method="POST")

    posts = read_lines(lines_of(browse(show=show))).others
    assert posts.select("name", "page", "url").unique().rows() == [
        ("POST /?wc-ajax=checkout", "/", "/?wc-ajax=checkout")
    ]


def test_presets_take_each_line_as_it_stands(read_lines):
    assert "/embedded-map" in read_lines(lines_of(browse(show=frame)), preset="mandal").pages


def test_a_collapse_is_never_silent(read_lines):
    visits = browse(pages=[f"/app?name={name}" for name in "abcdef"], steps=(3, 6))
    assert "--keep-param" in read_lines(lines_of(visits)).account.warnings[0]


def test_a_table_has_no_server_paths_and_may_route_by_its_fragment():
    def pages(urls):
        rows = [(f"u{user}", f"2025-03-10T12:{step:02}:00Z", url) for user in range(6) for step, url in enumerate(urls)]
        return trodden.Sessions.from_frame(pl.DataFrame(rows, ["user", "time", "url"], orient="row")).to_lists()[0]

    assert pages(["/feed", "/admin", "/api/keys", "/logo.png"]) == ["/feed", "/admin", "/api/keys"]
    assert pages(["/#/", "/#/inbox", "/#!/help?tab=1"]) == ["/", "/#/inbox", "/#/help"]
    assert pages(["/mail#inbox", "/mail#sent", "/mail#drafts"]) == ["/mail#inbox", "/mail#sent", "/mail#drafts"]
    assert pages(["/guide", "/guide#setup", "/faq"]) == ["/guide", "/faq"]


def test_a_slow_view_is_ordered_by_its_start(read_lines):
    lines = [line(5, "/b", tail=" 0.1"), line(10, "/a", tail=" 10.0")]
    layout = '$remote_addr - - [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"'
    assert read_lines(lines, format=f"{layout} $request_time").to_lists() == [["/a", "/b"]]


def test_spam_that_is_posted_at_once_leaves_a_form_a_form(read_lines):
    def show(visit, page):
        picture(visit, page)
        if page == "/contact":
            visit.ask("/contact", after=50, method="POST")

    visits = browse(show=show)
    spam = [line(n, "/contact", f"192.0.2.{n}") for n in range(90)]
    spam += [line(n + 1, "/contact", f"192.0.2.{n}", referrer=f"{SITE}/contact", method="POST") for n in range(90)]
    assert read_lines(lines_of(visits) + spam).others.height == sum("/contact" in visit.pages for visit in visits)


def test_people_whose_every_page_a_cache_answered(read_lines):
    visits = browse(click=nothing)
    for visit in visits[::2]:
        del visit.lines[0]
    assert read_lines(lines_of(visits)).to_lists() == paths(visits)


def test_a_return_counts_if_the_page_loads_a_part_anew(read_lines):
    def visit(*lines):
        return read_lines([*lines_of(browse()), *walk(["/x", "/y"], start=-999, assets=True), *lines]).to_lists()[0]

    assert visit(line(-900, "/more.png", referrer=f"{SITE}/x")) == ["/x", "/y", "/x"]
    assert visit(line(-967, "/late.png", referrer=f"{SITE}/x")) == ["/x", "/y"]
    assert visit(line(-900, "/film.mp4", status=206, referrer=f"{SITE}/x")) == ["/x", "/y"]
    assert visit(line(-900, "/api/poll", referrer=f"{SITE}/x")) == ["/x", "/y"]
    assert visit(line(-900, "/z", referrer=f"{SITE}/about")) == ["/x", "/y", "/z"]


def test_entering_from_an_old_tab_adds_no_view(read_lines):
    parts = [line(1, f"/{n}.png", referrer=f"{SITE}/x") for n in range(4)]
    assert read_lines([line(0, "/x", referrer=f"{SITE}/about"), *parts, *lines_of(browse())]).to_lists()[0] == ["/x"]


def test_where_only_chromium_fetches_ahead_every_fetch_of_the_others_is_a_view(read_lines):
    def click(visit, page):
        (fetch if "Firefox" in visit.agent else fetching_ahead(str))(visit, page)

    def show(visit, page):
        if page != "/contact" or "Firefox" not in visit.agent:
            picture(visit, page)

    visits = browse(60, click, show, agents=[chrome(), BROWSER, chrome()])
    assert read_lines(lines_of(visits)).to_lists() == paths(visits)
