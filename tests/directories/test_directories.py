"""The estimator, the command and the page."""

import json
import subprocess
import sys

import numba
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import trodden
from tests.directories.world import BRANCHES, EVERYONES_UNLISTED
from trodden import Sessions, TroddenError
from trodden.directories import Directories, cliques, menus
from trodden.directories.evaluation import Score
from trodden.directories.links import links
from trodden.directories.tuning import Outcome
from trodden.directories.verdict import recommend
from trodden.errors import TooLittleDataError
from trodden.sessions.account import Account

FIGURES = {"coverage", "shrinkage", "path_length", "user_gain", "net_gain"}
AUDIENCES = ["/docs", "/shop", "/blog"]


def site(count=600, loyal=True, folders=AUDIENCES):
    random = np.random.default_rng(0)
    own = np.repeat(random.integers(3, size=(count, 1)), 4, axis=1) if loyal else random.integers(3, size=(count, 4))
    return [["/", *(f"{folders[folder]}/{random.integers(8)}" for folder in row)] for row in own]


@pytest.fixture(scope="module")
def site_model():
    return Directories().fit(Sessions.from_lists(site()))


@pytest.mark.parametrize("method", ["auto", "ocdm", "opdm", "ocpdm"])
def test_planted_communities_are_recovered(proxy, proxy_sessions, proxy_model, method):
    folder, planted = proxy
    model = proxy_model if method == "auto" else Directories(folder / "directory.csv", method).fit(proxy_sessions)
    assert adjusted_rand_score(planted, [given[0] for given in model.predict(proxy_sessions)]) > 0.9
    largest = model.trees_.filter(pl.col("community") < 4).group_by("community").first()
    assert set(largest["path"]) == set(BRANCHES[:4])


def test_communities_have_names_sizes_and_trees(proxy_model):
    communities = proxy_model.communities_
    assert sorted(name.split(":")[0].split("/")[0] for name in communities["name"]) == BRANCHES[:4]
    assert communities["sessions"].to_list() == pytest.approx([500] * 4, abs=15)
    for number, size in communities.select("community", "categories").rows():
        tree = proxy_model.trees_.filter(community=number)
        assert tree.height == size
        paths = tree["path"].to_list()
        assert all(parent is None or parent in paths[:row] for row, parent in enumerate(tree["parent"]))


def test_tunnels_count_and_noise_does_not(proxy_model):
    assert proxy_model.mapping_["noise_share"] == pytest.approx(0.2, abs=0.02)
    assert proxy_model.mapping_["mapped_share"] == pytest.approx(0.95, abs=0.01)
    assert proxy_model.unmapped_.row(0)[::2] == (EVERYONES_UNLISTED, None)
    branches = {host: category.split("/")[0] for host, category, *_ in proxy_model.inferred_.rows()}
    assert branches == {f"club{number}.example": BRANCHES[number] for number in range(4)}
    assert set(proxy_model.sites_.filter("inferred")["site"]) == set(branches)


def test_a_log_of_tunnels_alone_is_enough(proxy, run, tmp_path):
    tunnels = [line for line in (proxy[0] / "squid.log").read_text().splitlines(keepends=True) if " CONNECT " in line]
    (tmp_path / "tunnels.log").write_text("".join(tunnels))
    done = run("directories", "tunnels.log", "--directory", proxy[0] / "directory.csv", "--method", "opdm", "--json")
    assert len(json.loads(done.stdout)["communities"]) == 4


def test_popular_is_as_large_as_the_merged_directory(proxy_model):
    scores = proxy_model.scores_.rows_by_key("method", named=True, unique=True)
    best, popular = scores[proxy_model.method_], scores["popular"]
    assert popular["size"] == pytest.approx(round(best["size"]))
    assert best["coverage"] >= 0.8 > popular["coverage"]
    assert best["net_gain"] > popular["net_gain"] == best["popular_net_gain"]
    assert best["whole_directory_shrinkage"] > best["shrinkage"] > 0.5
    for curve in proxy_model.curve_.partition_by("method"):
        assert curve["coverage"].is_sorted()


def test_the_test_sessions_have_no_part_in_choosing_settings(site_model):
    lists = site()
    changed = Directories().fit(Sessions.from_lists(lists[:480] + site(120, loyal=False)))
    assert (changed.settings_, changed.method_) == (site_model.settings_, site_model.method_)
    assert changed.scores_["coverage"][1] < 0.6 < site_model.scores_["coverage"][1]
    assert changed.recommended_ == "popular"
    assert "neither saves effort" in changed.verdict_
    assert any("short of 80%" in note for note in changed.notes_)


def test_communities_are_recommended_only_where_there_are_some(site_model):
    assert site_model.recommended_ == site_model.method_
    assert sorted(site_model.communities_["name"]) == ["Blog", "Docs", "Shop"]
    assert Directories().fit(Sessions.from_lists(site(loyal=False))).recommended_ in ("popular", "single")


@pytest.mark.parametrize(
    ("ours", "popular", "single", "recommended", "words"),
    [
        ([0.5, 0.6], [0.3, 0.4], [0.4, 0.5], "opdm", "Give each its own"),
        ([0.3, 0.4], [0.5, 0.6], [0.1, 0.2], "popular", "do not beat"),
        ([0.9, 0.1], [0.1, 0.8], [0.0, 0.0], "popular", "could be chance"),
        ([0.5, 0.6], [0.3, 0.4], [0.6, 0.5], "single", "a single directory"),
    ],
)
def test_the_verdict(ours, popular, single, recommended, words):
    scores = (Score(0.8, 0.5, 10, 2, 0.5, np.mean(gains), np.array(gains)) for gains in (ours, popular, single))
    method, verdict = recommend("opdm", Outcome(None, *scores, curve=[], communities=2, stopped=False))
    assert (method, words in verdict) == (recommended, True)


def test_a_private_page_counts_for_its_folder_and_is_named_nowhere(tmp_path):
    private = ["/shop/for-maria", "/portal/maria"]
    views = Sessions.from_lists([[*pages, *private] if "/shop" in pages[-1] else pages for pages in site()]).views
    model = Directories(method="opdm").fit(Sessions(views.with_columns(public=~pl.col("page").is_in(private))))
    assert sorted(model.communities_["name"]) == ["Blog", "Docs", "Shop"]
    model.write(tmp_path)
    assert not any(word in path.read_text() for path in tmp_path.iterdir() for word in ("maria", "portal"))
    assert model.predict([["/shop/for-maria"]]) == [model.communities_.filter(name="Shop")["community"].to_list()]


def test_communities_take_the_titles_of_their_pages():
    views = Sessions.from_lists(site(folders=["/1", "/2", "/3"])).views
    subject = pl.col("page").cast(pl.String).str.slice(1, 1).replace({"1": "Tents", "2": "Boots", "3": "Maps"})
    titled = views.with_columns(title=subject + " " + pl.col("page").cast(pl.String))
    assert sorted(menus(Sessions(titled)).communities_["name"]) == ["Boots", "Maps", "Tents"]


@pytest.mark.parametrize(
    ("account", "entry", "link"),
    [
        (Account(), "/docs/a b", "/docs/a%20b/"),
        (Account(sites=["example.com"]), "/shop", "https://example.com/shop"),
        (Account(sites=["a.org"], base_urls={"a.org": "http://www.a.org:8080"}), "/shop", "http://www.a.org:8080/shop"),
        (Account(base_urls={"b.org": "http://www.b.org"}), "b.org", "http://www.b.org/"),
        (Account(), "//elsewhere.org/x", "/elsewhere.org/x"),
        (Account(), "/orders/:id", None),
    ],
)
def test_a_link_is_the_url_as_it_was_served(account, entry, link):
    views = Sessions.from_lists([["/docs/a b"]]).views.with_columns(url=pl.lit("/docs/a%20b/"))
    assert links(pl.Series([entry]), Sessions(views, account=account)).to_list() == [link]


def test_a_new_session_is_given_its_directories(site_model):
    numbers = dict(site_model.communities_.select("name", "community").rows())
    given = site_model.predict([["/shop/1", "/shop/2"], ["https://www.example.com/docs/new/"], ["/"], ["?"]])
    assert given == [[numbers["Shop"]], [numbers["Docs"]], [], []]
    merged = site_model.merged([numbers["Shop"], numbers["Docs"]])
    assert set(merged.filter(pl.col("parent").is_null())["path"]) == {"/shop", "/docs"}
    assert site_model.merged([]).height > 0
    with pytest.raises(TroddenError, match="from 0 to 2"):
        site_model.merged([3])


def test_a_visitor_is_known_by_earlier_sessions_only(site_model):
    shop = site_model.communities_.filter(name="Shop")["community"].item()
    views = Sessions.from_lists([["/"], ["/shop/1", "/shop/2"], ["/"], ["/"]]).views
    sessions = Sessions(views.with_columns(visitor=pl.Series([7, 7, 7, 7, 9])))
    assert site_model.predict(sessions) == [[], [shop], [shop], []]
    assert site_model.predict_visitors(sessions).rows() == [(7, [shop]), (9, [])]


def test_the_same_seed_gives_the_same_result_on_one_thread(site_model, monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    again = Directories().fit(Sessions.from_lists(site()))
    assert again.summary() == site_model.summary()
    assert again.trees_.equals(site_model.trees_)


def test_limits_are_kept_and_stated(monkeypatch):
    monkeypatch.setattr(cliques, "MAX_CLIQUES", 1)
    sessions = Sessions.from_lists(site())
    model = Directories(method="opdm", max_communities=2, max_categories=5, sample_size=300).fit(sessions)
    assert (model.communities_.height, model.communities_["categories"].max()) == (2, 5)
    assert model.communities_["sessions"].sum() == 600
    assert "sample of 300 of the 600" in model.notes_[0]
    assert "stopped at 1 cliques" in Directories(method="ocdm").fit(sessions).notes_[0]


@pytest.mark.parametrize(
    "lists",
    [
        [[f"/{number}"] for number in range(20)],
        [["/a"], ["/b"]] * 15,
        [["/a", "/b"]] * 30,
        [["/a"]] * 29 + [["/b"]],
        [[f"/{number % 50}/{number}" for number in range(20_000)], *site(40)],
    ],
    ids=["all-new", "one-page", "all-alike", "one-until-the-end", "one-very-long"],
)
def test_odd_sessions_give_a_whole_result(lists, tmp_path):
    model = Directories().fit(Sessions.from_lists(lists))
    model.write(tmp_path)
    written = json.loads((tmp_path / "directories.json").read_text())
    assert all(0 <= figures["coverage"] <= 1 + 1e-9 for figures in written["methods"].values())
    assert sum(community["sessions"] for community in written["communities"]) == len(lists)


@pytest.mark.parametrize("lists", [[], [["/"]] * 50, [["/a"]] * 50, site(10)])
def test_too_little_data_is_refused(lists):
    with pytest.raises(TooLittleDataError):
        menus(Sessions.from_lists(lists))


@pytest.mark.parametrize(
    "options",
    [
        {"method": "x"},
        {"coverage": 80},
        {"max_categories": 0},
        {"sample_size": None},
        {"directory": 3},
        {"directory": []},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(TroddenError):
        Directories(**options).fit(Sessions.from_lists(site(30)))


def test_a_directory_that_lists_none_of_the_pages_is_refused(proxy):
    with pytest.raises(TooLittleDataError, match="leave the directory out"):
        Directories(proxy[0] / "directory.csv").fit(Sessions.from_lists(site(30)))


def test_a_proxys_menus_hold_hosts_without_the_noise(proxy_sessions):
    model = menus(proxy_sessions)
    assert model.communities_["categories"].max() <= 20
    assert EVERYONES_UNLISTED in model.trees_["path"]
    assert not model.trees_["path"].str.contains("doubleclick|cdn").any()


def test_menus_import_no_heavy_library():
    code = (
        "import sys, trodden.directories as d; d.menus(d.estimator.Sessions.from_lists([['/a', '/b'], ['/c']] * 20));"
        "sys.exit(bool({'sklearn', 'scipy.stats', 'tldextract'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_command_prints_json_and_writes_its_files(run, proxy, proxy_model, tmp_path):
    log, directory = proxy[0] / "squid.log", proxy[0] / "directory.csv"
    options = ["--attribution", "Our list", "--for", "club2.example", "-o", "out", "--json"]
    summary = json.loads(run("directories", log, "--directory", directory, *options).stdout)
    assert list(summary["methods"]) == ["ocdm", "opdm", "ocpdm", "popular"]
    assert all(figures.keys() >= FIGURES for figures in summary["methods"].values())
    assert summary["methods"] == proxy_model.summary()["methods"]
    assert summary["communities"][summary["for"]["communities"][0]]["name"].startswith(BRANCHES[2])
    assert BRANCHES[2] in [entry["path"] for entry in summary["for"]["tree"]]
    written = json.loads((tmp_path / "out/directories.json").read_text())
    assert [len(each["tree"]) for each in written["communities"]] == proxy_model.communities_["categories"].to_list()
    assert written["attribution"] == "Our list"
    assert "10.0." not in (tmp_path / "out/directories.html").read_text() + json.dumps(written["sites"])


def test_the_command_reads_well_and_refuses_clearly(run, tmp_path):
    (tmp_path / "sessions.txt").write_text("\n".join(map(" ".join, site())))
    printed = run("directories", "sessions.txt", "--method", "opdm", "--for", "/shop/1").stdout
    assert "Give each its own directory." in printed
    assert "For these pages: Shop\nshop\n  " in printed
    refused = run("directories", "sessions.txt", "--directory", "missing.rdf")
    assert (refused.returncode, "missing.rdf" in refused.stderr) == (2, True)


def test_the_page_is_browsable_offline_and_keeps_text_as_text(tmp_path, program):
    from axe_playwright_python.sync_playwright import Axe
    from playwright.sync_api import sync_playwright

    odd = "<img src=x onerror=alert(1)"
    hosts = ["docs.example", "shop.example", "blog.example"]
    urls = [f"{host}/{page}" for host in hosts for page in range(8)]
    listings = pl.DataFrame({"url": urls, "category": [f"{odd} {url}" for url in urls]})
    model = Directories(listings, "opdm", attribution="<b>Ours</b>").fit(Sessions.from_lists(site(folders=hosts)))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := model.write(tmp_path).as_uri())
        assert odd in page.locator(".card h3").first.inner_text()
        assert (page.locator("img, b:text('Ours')").count(), requests) == (0, [address])
        assert "<b>Ours</b>" in page.locator("main").inner_text()
        leaf = page.locator(".tree details details").first
        assert not leaf.locator("a").is_visible()
        leaf.locator("summary").click()
        assert leaf.get_by_role("link").get_attribute("href").removeprefix("https://") in urls
        assert [fault["id"] for fault in Axe().run(page).response["violations"]] == []


def test_webtrack_at_four_fifths_coverage(real_data):
    sessions = trodden.read(real_data / "sessions/webtrack.csv.gz")
    model = Directories(real_data / "directory/sites-to-odp.txt.gz").fit(sessions)
    best = model.scores_.filter(method=model.method_).row(0, named=True)
    assert best["coverage"] >= 0.8
    assert best["shrinkage"] >= 0.5
    assert model.mapping_["mapped_share"] == pytest.approx(0.6, abs=0.02)
    assert "Open Directory Project" in model.attribution_
