import json
import re
import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_info

import trodden
from tests.lines import BROWSER, line, walk
from tests.report.pages import figure
from trodden import patterns
from trodden.report import write_report
from trodden.report.searching import nearest_page
from trodden.simulate import simulate


@pytest.fixture
def log(tmp_path):
    return simulate(300, pages=40).write_log(tmp_path / "access.log")


def test_the_planted_faults_are_offered_and_prefetching_is_not_among_the_first(shop):
    truth, report, _ = shop
    planted = truth.planted
    offered = [action.title for found in report.results.values() for action in found.actions]
    assert "Mend the link from {} to {}".format(*planted.broken_link) in offered
    assert "Add a link from {} to {}".format(*planted.missing_link) in offered
    assert f"Find out why people stop at {planted.leak}" in offered
    assert f"Speed up {planted.slow_page}" in offered
    assert f"Fix the server error on {planted.server_error[1]}" in offered
    assert any(planted.blocked_engine in title for title in offered)
    assert "Prefetch the likely next pages" in offered
    assert len(report.actions) == 5
    assert "prediction" not in [action.section for action in report.actions]
    assert not report.failed


def test_the_tables_share_out_every_visit_and_every_line(shop):
    _, report, folder = shop
    sessions = report.study.sessions
    assert pl.read_parquet(folder / "session_segments.parquet")["session"].to_list() == list(range(len(sessions)))
    assert pl.read_parquet(folder / "lines.parquet")["lines"].sum() == sessions.account.lines
    assert pl.read_parquet(folder / "pages.parquet")["views"].sum() == sessions.views.height
    assert pl.read_parquet(folder / "traffic.parquet")["visits"].sum() == len(sessions)
    assert pl.read_parquet(folder / "bots.parquet")["requests"].sum() == sessions.bots["requests"].sum()


def test_a_rows_trend_is_its_visits_on_each_day(shop):
    _, report, folder = shop
    table = (folder / "report.html").read_text("utf-8").partition('id="table-sources"')[2]
    source, counts = re.search(r'<bdi>(.*?)</bdi>.*?data-counts="(.*?)"', table, re.DOTALL).groups()
    daily = patterns.stats(report.study.sessions, "day", where=f"source={source}")["visits"]
    assert [int(count) for count in counts.split() if count != "0"] == daily.to_list()


def test_the_first_column_of_paths_is_chosen_among_visits_that_go_on(tmp_path):
    lists = [[f"/landing/{page}"] for page in range(8) for _ in range(50)] + [["/start", "/next"]] * 20
    flow = write_report(trodden.Sessions.from_lists(lists), tmp_path).tables["flow"]
    assert flow.filter(step=1)["from"].to_list() == ["/start"]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("/shuttle/countdown/", "/shuttle/countdown"),
        ("/shuttle/countdown/index.html", "/shuttle/countdown"),
        ("repair%20kit", "/shop/repair kit"),
        ("https://www.example.org:8443/Shop/repair%20kit/?utm_source=x#top", "/shop/repair kit"),
        ("https://example.org", "/"),
        ("http://www.other.example/a", "other.example/a"),
        ("/list?page=2", "/list?page=2"),
        ("100%", None),
    ],
)
def test_a_page_is_found_as_people_type_or_paste_it(typed, found):
    pages = ["/shuttle/countdown/video", "/shuttle/countdown", "/shop/repair kit", "/", "other.example/a", "/list"]
    assert nearest_page(pl.Series([*pages, "/list?page=2"]), typed) == found


def test_writing_changes_nothing_in_the_process(log, tmp_path, monkeypatch):
    sessions, slow_pages, seen = trodden.read(log), patterns.slow_pages, []

    def settings():
        return list(warnings.filters), {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}

    write_report(sessions, tmp_path / "out")
    monkeypatch.setattr(
        patterns, "slow_pages", lambda *given, **named: seen.append(settings()) or slow_pages(*given, **named)
    )
    before = settings()
    write_report(sessions, tmp_path / "out")
    assert seen == [before] == [settings()]


def test_the_command_loads_neither_a_server_nor_scikit_learn(log, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "trodden", "report", log, "--goal", "POST /checkout"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "trodden.report.screens" in done.stderr
    assert not re.findall(r"\| +(sklearn|uvicorn|starlette)$", done.stderr, re.MULTILINE)


def test_a_surge_is_a_thing_to_look_into(tmp_path):
    views = simulate(2000, pages=40).sessions.views
    surge = (pl.col("session") >= 1100) & (pl.col("session") % 2 == 0)
    sessions = trodden.Sessions(views.with_columns(campaign=pl.when(surge).then(pl.lit("radio")).otherwise("campaign")))
    titles = [action.title for action in write_report(sessions, tmp_path, compare="14d").actions]
    assert "Find out why visits from the campaign radio rose" in titles


def test_a_form_that_few_readers_use_is_a_leak_only_if_it_is_the_stated_goal(read_lines, tmp_path):
    lines = [line(number, "/article", f"192.0.2.{number}") for number in range(200)]
    lines += [line(number + 300, "/comment", f"192.0.2.{number}", 302, method="POST") for number in range(12)]
    sessions = read_lines(lines)
    assert write_report(sessions, tmp_path / "guessed").actions == []
    (action,) = write_report(sessions, tmp_path / "stated", goal="POST /comment").actions
    assert (action.title, action.people) == ("Find out why people stop at /article", 188)


def test_no_file_holds_an_address_a_name_an_agent_or_a_query_value(awkward):
    folder, markup, _ = awkward
    texts = {
        path.name: pl.read_parquet(path).write_json() if path.suffix == ".parquet" else path.read_text(encoding="utf-8")
        for path in folder.iterdir()
    }
    assert "/users/:id" in texts["report.html"]
    assert markup not in texts["report.html"]
    for name, text in texts.items():
        for private in ("203.0.113.", "198.51.100.", "bloggs", "hunter2", BROWSER):
            assert private not in text, name


@pytest.mark.parametrize(
    "lists",
    [[], [["/"]], [["/a"], ["/b"]] * 100, [["/a", "/b"] * 20_000]],
)
def test_sessions_with_little_in_them_fail_no_section(lists, tmp_path):
    report = write_report(trodden.Sessions.from_lists(lists), tmp_path)
    assert not report.failed
    assert (tmp_path / "report.html").read_text(encoding="utf-8").rstrip().endswith("</html>")


def test_the_page_stays_under_8_mb_with_many_long_names(tmp_path):
    rng = np.random.default_rng(0)
    names = [f"/{page % 12}/{page}" + "<'&" * 300 for page in range(6000)]
    lists = [[names[topic + 12 * page] for page in rng.zipf(1.3, 8) % 500] for topic in rng.integers(12, size=4000)]
    assert not write_report(trodden.Sessions.from_lists(lists), tmp_path).failed
    assert (tmp_path / "report.html").stat().st_size < 8_000_000


def test_a_wrong_clock_does_not_fill_the_page_with_empty_months(read_lines, tmp_path):
    lines = [line(0, "/"), line(0, "/a", "192.0.2.2").replace("/2025:", "/1970:")]
    assert not write_report(read_lines(lines), tmp_path).failed
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count('class="slot') < 1000


def test_the_same_seed_gives_the_same_page(log, tmp_path):
    for name in "ab":
        write_report(trodden.read(log), tmp_path / name)
    assert (tmp_path / "a/report.html").read_bytes() == (tmp_path / "b/report.html").read_bytes()


def test_the_command_prints_a_summary_or_only_json(run, log, tmp_path):
    summary = json.loads(run("report", log, "--json").stdout)
    assert (tmp_path / summary["report"]) == tmp_path / "trodden-report/report.html"
    assert 0.9 * summary["sessions"] < sum(each["visits"] for each in summary["segments"]) <= summary["sessions"]
    assert sum(each["visits"] for each in summary["channels"]) == summary["figures"]["visits"]["value"]
    done = run("report", log)
    assert done.returncode == 0
    assert re.search(rf"People +{summary['visitors']} .*\n  Visits +{summary['sessions']} ", done.stdout)
    assert done.stdout.isascii()
    assert figure((tmp_path / summary["report"]).read_text("utf-8"), "people") == str(summary["visitors"])
    assert summary["actions"][0]["title"] in done.stdout


@pytest.mark.parametrize(("call", "title"), [("faults", "Errors"), ("trends", "Sources")])
def test_a_section_that_fails_is_owned_up_to_and_loses_no_other(call, title, run, log, tmp_path, monkeypatch):
    def breaks(*_, **__):
        raise RuntimeError("203.0.113.9")

    monkeypatch.setattr(patterns, call, breaks)
    done = run("report", log)
    page = (tmp_path / "trodden-report/report.html").read_text(encoding="utf-8")
    assert done.returncode == 1
    assert f"'{title}' failed" in done.stderr
    assert f"Part of this report failed: {title}" in page
    assert "Top pages" in page
    assert "203.0.113.9" not in page


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--goal= ", "A goal or a step"), ("--last=eon", "--last takes"), ("--compare=soon", "A period is")],
)
def test_a_mistyped_option_stops_the_run_before_it_writes(option, cause, run, log, tmp_path):
    done = run("report", log, option)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "trodden-report").exists()


def test_a_goal_that_nobody_reached_is_a_result(run, log):
    done = run("report", log, "--goal", "/nowhere", "--json")
    assert json.loads(done.stdout)["figures"]["conversions"]["value"] == 0
    assert "/nowhere" in done.stderr


def test_a_period_has_the_counts_of_the_other_commands_and_a_change(run, log):
    period = "--since", "2026-03-16", "--until", "2026-03-22", "--json"
    ours, theirs = (json.loads(run(command, log, *period).stdout) for command in ("report", "sessions"))
    before = json.loads(run("sessions", log, "--since", "2026-03-09", "--until", "2026-03-15", "--json").stdout)
    for name in ("sessions", "visitors", "page_views", "lines", "dropped"):
        assert ours[name] == theirs[name]
    assert ours["figures"]["visits"]["change"] == pytest.approx(theirs["sessions"] / before["sessions"] - 1)


def test_a_log_of_bots_says_why_there_are_no_people(run, tmp_path):
    (tmp_path / "robots.log").write_text("".join(line(second, "/", agent="Googlebot/2.1") for second in range(9)))
    assert run("report", "robots.log").returncode == 0
    page = (tmp_path / "trodden-report/report.html").read_text(encoding="utf-8")
    assert "There are no page views by people" in page
    assert "Googlebot" in page


def test_a_short_log_warns_and_each_thin_section_says_so_in_a_line(run, tmp_path):
    (tmp_path / "short.log").write_text("".join(walk(["/", "/a"])))
    done = run("report", "short.log")
    page = (tmp_path / "trodden-report/report.html").read_text(encoding="utf-8")
    assert done.returncode == 0
    assert "With only 1 visit" in done.stderr
    assert page.index("With only 1 visit") < page.index('class="figures"')
    for screen in ("prediction", "changes", "retention", "bots"):
        body = page.partition(f'<div id="{screen}" class="screen')[2].partition('class="screen')[0]
        assert '<p class="empty">' in body
        assert "<table" not in body


def test_a_report_never_replaces_someone_elses_file(run, log, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert run("report", log, "-o", ".").returncode == 2
    assert (tmp_path / "report.html").read_text() == "mine"


def test_the_demo_says_that_it_is_simulated_and_runs_again_at_another_size(run, tmp_path):
    assert "simulated" in run("demo", "--visits", 200).stdout
    summary = json.loads(run("demo", "--visits", 1, "--random-state", 3, "--json").stdout)
    assert summary["simulated"]
    assert summary["sessions"] < 5
    assert summary["lines"] == len((tmp_path / summary["log"]).read_text().splitlines())
    assert "A simulated shop" in (tmp_path / "trodden-demo/report.html").read_text(encoding="utf-8")


def test_an_exports_own_column_is_shown_unless_it_names_people(tmp_path):
    rows = [(f"u{n % 6}", f"2026-01-{n // 6 + 1:02} 10:00:00", "/", f"name{n % 6}", f"plan{n % 2}") for n in range(150)]
    frame = pl.DataFrame(rows, ["user", "time", "page", "nickname", "plan"], orient="row")
    write_report(trodden.Sessions.from_frame(frame), tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("plan1" in page, "name1" in page) == (True, False)
