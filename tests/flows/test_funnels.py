import json
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trodden import Sessions, TroddenError, funnel
from trodden.errors import TooLittleDataError
from trodden.patterns import LEFT, compare_periods, paths, unreached
from trodden.patterns.goals import views_before_goal
from trodden.simulate import simulate

AGENT = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:148.0) Gecko/20100101 Firefox/148.0"
pages = st.sampled_from(["/a", "/b", "/c"])


def post(session, second, page="/order", status=303):
    return {"session": session, "visitor": session, "second": second, "type": "post", "page": page, "status": status}


def passes(visit, steps):
    remaining = iter(visit)
    return all(step in remaining for step in steps)


@given(
    st.lists(st.lists(pages, min_size=1, max_size=7), min_size=3, max_size=12), st.lists(pages, min_size=2, max_size=4)
)
def test_a_funnel_counts_the_visits_that_pass_its_steps_in_order(visits, steps):
    found = funnel(Sessions.from_lists(visits), steps)
    expected = [sum(passes(visit, steps[: n + 1]) for visit in visits) for n in range(len(steps))]
    assert found.steps["visits"].to_list() == expected
    assert found.leavers["visits"].sum() == found.steps["lost"].sum() == expected[0] - expected[-1]


@pytest.mark.parametrize("seed", range(3))
def test_the_planted_funnel_and_its_leak_are_found_unaided(seed):
    site = simulate(random_state=seed)
    found = funnel(site.sessions)
    assert tuple(found.steps["step"]) == site.planted.funnel
    assert found.leak == site.planted.leak
    assert found.leavers.filter(step=found.leak)["page"].to_list() == [LEFT, "/help"]


def test_leavers_are_followed_out_of_the_step():
    sessions = Sessions.from_lists([["/shop/a", "/shop/b", "/help"], ["/shop/a", "/shop/b"], ["/shop/a", "/cart"]])
    assert funnel(sessions, ["/shop/*", "/cart"]).leavers["page", "visits"].rows() == [("/help", 1), (LEFT, 1)]


def test_one_lost_visit_is_not_the_leak():
    sessions = Sessions.from_lists([["/a"]] * 60 + [["/a", "/b"]] + [["/c"]])
    found = funnel(sessions, ["/a", "/b", "/c"])
    assert found.steps["drop_off"].to_list() == [pytest.approx(60 / 61), 1, None]
    assert found.leak == "/a"


def test_a_post_comes_before_the_page_that_it_redirects_to(timed):
    visit = [("/", 0), ("/form", 10), ("/thanks", 20)]
    posts = [post(0, 20), post(1, 20, status=422), post(2, 0), post(3, 25), post(3, 5), post(None, 9)]
    assert views_before_goal(timed([visit] * 5, posts), "post /order/").tolist() == [2, -1, 0, 1, -1]


def test_posts_between_two_views_keep_their_order(timed):
    posts = [post(0, 5, "/cart"), post(0, 8), post(1, 5), post(1, 8, "/cart")]
    found = funnel(timed([[("/", 0), ("/next", 9)]] * 2, posts), ["/", "POST /cart", "POST /order"])
    assert found.steps["visits", "seconds"].rows() == [(2, 6.5), (2, 3), (1, None)]
    assert found.leavers["step", "page"].rows() == [("POST /cart", "/next")]


@pytest.mark.parametrize(
    ("step", "message"),
    [("/Cart", "closest are: /cart"), ("POST /check-out", "closest are: POST /checkout"), ("/?x=1", "--keep-param x")],
)
def test_a_step_that_matches_nothing_is_a_zero_with_a_hint(site, step, message):
    assert funnel(site.sessions, ["/", step]).steps["visits"][1] == 0
    assert message in unreached(site.sessions, step)[0]


def test_a_short_cut_hides_no_step_of_the_main_route():
    route = ["/cart", "/address", "/payment", "/thanks"]
    visits = [route] * 60 + [["/cart", *route[2:]]] * 20 + [route[:2]] * 90 + [route[:3]] * 8 + [route[2:]] * 5
    found = funnel(Sessions.from_lists(visits), goal="done=/thanks")
    assert found.steps["step", "visits", "lost", "skipped"].rows() == [
        ("/cart", 178, 0, 5),
        ("/address", 158, 90, 25),
        ("/payment", 93, 8, 0),
        ("done", 85, None, 0),
    ]
    assert found.leak == "/address"


def passed_steps(visit, steps):
    """Required steps are taken as early as may be, and optional ones in the gaps between them."""
    passed, at, waiting = [], 0, []
    for number, step in enumerate(steps):
        if step.startswith("["):
            waiting.append((number, step[1:-1]))
            continue
        stop = visit.index(step, at) if step in visit[at:] else len(visit)
        for optional, page in waiting:
            if page in visit[at:stop]:
                passed.append(optional)
                at = visit.index(page, at) + 1
        if stop == len(visit):
            break
        passed, at, waiting = [*passed, number], stop + 1, []
    return passed


@given(
    st.lists(st.lists(pages, min_size=1, max_size=7), min_size=3, max_size=12),
    st.lists(pages | pages.map("[{}]".format), min_size=1, max_size=4),
    pages,
)
def test_optional_steps_count_where_they_were_passed(visits, steps, goal):
    passes = [passed_steps(visit, [*steps, goal]) for visit in visits]
    found = funnel(Sessions.from_lists(visits), steps, goal=goal).steps
    assert found["visits"].to_list() == [sum(n in each for each in passes) for n in range(len(steps) + 1)]
    assert found["lost"].to_list()[:-1] == [sum(each[-1:] == [n] for each in passes) for n in range(len(steps))]


def test_a_window_runs_from_the_attempt_that_gets_furthest(timed):
    day = 86_400
    visits = [[("/a", 0)], [("/a", 5)], [("/a", 9 * day)], [("/b", 10 * day)], [("/b", 11 * day)]]
    sessions = timed(visits, visitors=[0, 1, 0, 0, 1])
    assert funnel(sessions, ["/a", "/b"]).steps["visits"].to_list() == [3, 0]
    assert funnel(sessions, ["/a", "/b"], within="7d").steps["people", "seconds"].rows() == [(2, day), (1, None)]


def test_a_scripts_post_is_no_goal_and_a_goal_can_name_a_query(run):
    lines = []
    for person in range(30):
        pages = ["/shop", "/cart", "/checkout", f"/thanks?paid={'yes' if person < 9 else 'no'}&to=x"]
        for step, page in enumerate(pages[: 4 if person < 12 else 2]):
            at, referrer = 60 * step, f"https://shop.example{pages[step - 1]}" if step else "-"
            sent = [(0, f"GET {page}"), (1, "GET /site.css"), (2, "POST /?wc-ajax=get_refreshed_fragments")]
            for second, request in sent + [(30 + person, "POST /?wc-ajax=checkout")] * (step == 2):
                time = datetime(2026, 3, 2, 9) + timedelta(seconds=600 * person + at + second)
                origin = f"https://shop.example{page}" if second else referrer
                client = f"240.0.{person}.7 - - [{time:%d/%b/%Y:%H:%M:%S} +0000]"
                lines.append(f'{client} "{request} HTTP/2.0" 200 900 "{origin}" "{AGENT}"')
    Path("shop.log").write_text("\n".join(lines))
    for options, goal in (((), ("POST /?wc-ajax=checkout", 12)), (("--goal", "ok=/thanks?paid=yes"), ("ok", 9))):
        last = json.loads(run("funnel", "shop.log", *options, "--json").stdout)["steps"][-1]
        assert (last["step"], last["visits"]) == goal


def test_an_event_without_a_page_is_one_step():
    times = [datetime(2026, 3, 2, 12, minute) for minute in range(3)]
    table = pl.DataFrame({"user_id": "u", "event": ["catalog", "cart", "pay"], "timestamp": times})
    sessions = Sessions.from_frame(table)
    assert funnel(sessions, ["catalog", "catalog"]).steps["visits"].to_list() == [1, 0]
    assert funnel(sessions, goal="pay").steps["step"].to_list() == ["catalog", "cart", "pay"]
    assert paths(sessions, "cart", before=1, after=1).filter(visits=1).sort("step")["name"].equals(table["event"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": ["/", " "]}, "A goal or a step is"),
        ({"steps": ["/", "[/cart]"]}, "cannot be optional"),
        ({"goal": ["/a", "/b"]}, "one goal"),
        ({"goal": "/cart", "within": "soon"}, "such as 12h"),
        ({"goal": "/cart", "by": "page"}, "several of 'page'"),
    ],
)
def test_mistakes_in_a_funnel(site, options, message):
    with pytest.raises(TroddenError, match=message):
        funnel(site.sessions, **options)


def test_no_goal_is_assumed_without_form_posts():
    with pytest.raises(TooLittleDataError, match="Name the funnel's steps"):
        funnel(Sessions.from_lists([["/a", "/b"]]))


def test_the_goal_assumed_is_the_form_with_the_longest_way_to_it(timed):
    signing_in, buying = [[("/login", 0)]] * 30, [[("/cart", 0), ("/pay", 5)]] * 10
    posts = [post(n, 9, "/login" if n < 30 else "/order") for n in range(40)]
    assert funnel(timed(signing_in + buying, posts)).steps["step"].to_list() == ["/cart", "/pay", "POST /order"]


def test_the_event_assumed_is_the_last_of_its_route(timed):
    names = ["start", "scroll", "view_item", "add_to_cart", "begin_checkout", "add_payment", "purchase"]
    events = [
        {"session": visit, "visitor": visit, "second": 1 + step, "type": "event", "name": name}
        for visit in range(100)
        for step, name in enumerate(names[: 1 + visit // 14])
    ]
    assert funnel(timed([[("/", 0)]] * 100, events)).steps["step"].to_list() == names[1:]


def test_a_notebook_draws_funnels_and_comparisons(site):
    assert "/checkout/delivery" in funnel(site.sessions)._repr_html_()
    assert "Nothing changed" in compare_periods(site.sessions)._repr_html_()
