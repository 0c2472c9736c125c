import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from trodden import Sessions, TroddenError, funnel
from trodden.errors import TooLittleDataError
from trodden.patterns import LEFT, compare_periods
from trodden.patterns.goals import views_before_goal
from trodden.simulate import simulate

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
    assume(set(steps) <= {page for visit in visits for page in visit})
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
    [("/Cart", "closest are: /cart"), ("", "busiest are: /"), ("POST /check-out", "closest are: /checkout")],
)
def test_a_step_that_matches_nothing_gets_a_hint(site, step, message):
    with pytest.raises(TroddenError, match=message):
        funnel(site.sessions, ["/", step])


def test_no_goal_is_assumed_without_form_posts():
    with pytest.raises(TooLittleDataError, match="Name the funnel's steps"):
        funnel(Sessions.from_lists([["/a", "/b"]]))


def test_the_goal_assumed_is_the_form_with_the_longest_way_to_it(timed):
    signing_in, buying = [[("/login", 0)]] * 30, [[("/cart", 0), ("/pay", 5)]] * 10
    posts = [post(n, 9, "/login" if n < 30 else "/order") for n in range(40)]
    assert funnel(timed(signing_in + buying, posts)).steps["step"].to_list() == ["/cart", "/pay", "POST /order"]


def test_a_notebook_draws_funnels_and_comparisons(site):
    assert "/checkout/delivery" in funnel(site.sessions)._repr_html_()
    assert "visits a day" in compare_periods(site.sessions)._repr_html_()
