import json
import re

import numpy as np
import polars as pl
import pytest

import trodden
from tests.lines import BROWSER, line, walk
from trodden import patterns
from trodden.report import write_report
from trodden.report.page import render
from trodden.simulate import simulate


@pytest.fixture
def log(tmp_path):
    return simulate(300, pages=40).write_log(tmp_path / "access.log")


def test_the_planted_faults_are_the_things_to_do(shop):
    truth, report, _ = shop
    planted = truth.planted
    offered = [action.title for found in report.results.values() for action in found.actions]
    assert "Mend the link from {} to {}".format(*planted.broken_link) in offered
    assert "Add a link from {} to {}".format(*planted.missing_link) in offered
    assert f"Find out why people stop at {planted.leak}" in offered
    assert f"Speed up {planted.slow_page}" in offered
    assert f"Fix the server error on {planted.server_error[1]}" in offered
    assert "Prefetch the likely next pages" in offered
    people = [action.people for action in report.actions]
    assert len(people) == 5
    assert people == sorted(people, reverse=True)
    assert not report.failed


def test_the_kinds_share_out_every_visit_and_the_tables_every_line(shop):
    _, report, folder = shop
    sessions = report.study.sessions
    assert (np.sum([kind.members for kind in report.kinds], axis=0) == 1).all()
    assert [kind.visits for kind in report.kinds] == [kind.members.sum() for kind in report.kinds]
    assert pl.read_parquet(folder / "lines.parquet")["lines"].sum() == sessions.account.lines
    assert pl.read_parquet(folder / "pages.parquet")["views"].sum() == sessions.views.height
    assert pl.read_parquet(folder / "traffic.parquet")["visits"].sum() == len(sessions)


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


def test_a_page_that_would_be_too_large_loses_the_filter_for_its_last_kinds(shop, monkeypatch):
    _, report, folder = shop
    limit = (folder / "report.html").stat().st_size - 1
    monkeypatch.setattr("trodden.report.page.LARGEST_PAGE", limit)
    page = render(report)
    assert len(page.encode()) <= limit
    assert 1 < page.count("<option") <= len(report.kinds)


def test_a_wrong_clock_does_not_fill_the_page_with_empty_months(read_lines, tmp_path):
    lines = [line(0, "/"), line(0, "/a", "192.0.2.2").replace("/2025:", "/1970:")]
    assert not write_report(read_lines(lines), tmp_path).failed
    assert "Only the last 2 months with visits" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_same_seed_gives_the_same_page(log, tmp_path):
    for name in "ab":
        write_report(trodden.read(log), tmp_path / name)
    assert (tmp_path / "a/report.html").read_bytes() == (tmp_path / "b/report.html").read_bytes()


def test_the_command_prints_a_summary_or_only_json(run, log, tmp_path):
    summary = json.loads(run("report", log, "--json").stdout)
    assert (tmp_path / summary["report"]) == tmp_path / "trodden-report/report.html"
    assert sum(kind["visits"] for kind in summary["segments"]) == summary["sessions"]
    done = run("report", log)
    assert done.returncode == 0
    assert done.stdout.startswith(f"{summary['visitors']} people, {summary['sessions']} visits")
    assert summary["actions"][0]["title"] in done.stdout


def test_a_section_that_fails_is_owned_up_to_and_loses_no_other(run, log, tmp_path, monkeypatch):
    def breaks(sessions):
        raise RuntimeError("203.0.113.9")

    monkeypatch.setattr(patterns, "faults", breaks)
    done = run("report", log)
    page = (tmp_path / "trodden-report/report.html").read_text(encoding="utf-8")
    assert done.returncode == 1
    assert "'Broken and slow' failed" in done.stderr
    assert "Part of this report failed: Broken and slow" in page
    assert "Top pages" in page
    assert "203.0.113.9" not in page


@pytest.mark.parametrize(("option", "cause"), [("--goal=/nowhere", "No page that"), ("--compare=soon", "A period is")])
def test_a_mistyped_option_stops_the_run_before_it_writes(option, cause, run, log, tmp_path):
    done = run("report", log, option)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "trodden-report").exists()


def test_a_log_of_robots_says_why_there_are_no_people(run, tmp_path):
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
    for section in ("menus", "prediction", "changes", "habits"):
        body = re.search(rf'<section id="{section}".*?</header>(.*?)</section>', page, re.DOTALL)[1]
        assert '<p class="quiet">' in body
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
