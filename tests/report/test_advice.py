"""Things to do, on four weeks of a small site with one fault or another planted in it."""

import re

import pytest

from tests.lines import SITE, line, walk
from trodden.report import write_report

DAY, DAYS, LAST_WEEK = 86_400, 28, 21
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
MIDNIGHT = -12 * 3600


def site_log(*faults):
    lines = []
    for day in range(DAYS):
        now = set(faults) if day >= LAST_WEEK else set()
        for number in range(0, 48, 2 if "halved" in now else 1):
            client, start = f"10.{day}.{number}.7", MIDNIGHT + day * DAY + number * 1800 + number * 37 % 600
            pages = [f"/post/{number // 2 % 8}", *["/contact"] * (number % 4 == 0)]
            lines += walk(pages, client, start, assets=True, referrer="https://www.google.com/")
            seen = {"client": client, "referrer": SITE + pages[-1]}
            if number % 4 == 0:
                lines.append(line(start + 90, "/contact", status=500 if "form" in now else 303, method="POST", **seen))
            if "outage" in now and number % 3 == 1:
                lines.append(line(start + 200, f"/post/{number % 7}", status=500, **seen))
            if "images" in faults or ("old_logo" in faults and day < 3):
                lines += [line(start + 2, f"/img/logo-{n}.png", status=404, **seen) for n in range(3)]
        for number in range(10):
            start = MIDNIGHT + day * DAY + number * 8000
            lines.append(
                line(start, f"/post/{number % 8}", "10.99.0.1", 403 if "blocked" in now else 200, agent=GOOGLEBOT)
            )
            if "dead_link" in now:
                lines.append(line(start, "/sale/", f"10.{100 + day}.{number}.7", 404, "https://news.example.net/"))
    return lines


@pytest.fixture
def report_on(read_lines, tmp_path):
    def report_on(*faults, **options):
        report = write_report(read_lines(site_log(*faults)), tmp_path / "out", goal="POST /contact", **options)
        assert not report.failed
        page = (tmp_path / "out/report.html").read_text("utf-8")
        anchors = re.findall(
            r'<a href="#([^"]+)">', page.partition('class="card advice"')[2].partition("</section>")[0]
        )
        assert len(anchors) == len(report.actions)
        for anchor in anchors:
            assert page.count(f'id="{anchor}" class="marked"') == 1
        return report

    return report_on


@pytest.mark.parametrize(
    ("fault", "title"),
    [
        ("form", "Fix the form that posts to /contact"),
        ("outage", "Fix the server errors across the site"),
        ("blocked", "Let Googlebot in: its requests are failing"),
        ("dead_link", "Redirect /sale/, which news.example.net links to"),
        ("halved", "Find out why visits fell by 50%"),
    ],
)
def test_a_grave_fault_is_one_item_and_comes_before_missing_images(fault, title, report_on):
    first, *others = report_on(fault, "images").actions
    assert (first.title, first.urgency) == (title, "urgent")
    assert [each.title for each in others] == ["Restore the missing file /img/logo-0.png and 2 others"]
    assert others[0].people > first.people


def test_a_mended_fault_is_listed_but_not_advised(report_on, tmp_path):
    report = report_on("old_logo")
    assert report.actions == []
    assert report.tables["broken"]["state"].to_list() == ["mended"] * 3
    assert "Nothing needs doing" in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_period_is_set_against_the_one_before_and_knows_nothing_of_later_faults(report_on):
    before = report_on("halved", "form", since="2025-03-24", until="2025-03-30")
    assert before.actions == []
    assert before.summary()["figures"]["visits"] == {"value": 7 * 48, "change": 0}
    after = report_on("halved", "form", since="2025-03-31")
    assert after.summary()["figures"]["visits"] == {"value": 7 * 24, "change": pytest.approx(-0.5, abs=0.01)}
    assert after.summary()["sessions"] == after.tables["session_segments"].height == 7 * 24
    assert [action.section for action in after.actions] == ["errors", "changes"]


def test_a_day_that_the_log_misses_is_no_fall(read_lines, tmp_path):
    lines = [each for each in site_log() if "[02/Apr/" not in each]
    report = write_report(read_lines(lines), tmp_path)
    assert report.summary()["figures"]["visits"]["change"] == 0
    assert report.actions == []


def test_a_row_that_advice_leads_to_is_there_however_far_down(read_lines, tmp_path):
    lines = site_log()
    for day in range(DAYS):
        start = MIDNIGHT + day * DAY
        for page in range(60):
            client = f"10.{day}.{page % 48}.7"
            lines.append(line(start + page % 48 * 1800 + 900, f"/members/a{page}", client, 403, f"{SITE}/post/0"))
        for number in range(2 * (day >= LAST_WEEK)):
            lines.append(line(start + 80_000, "/sale/", f"10.{100 + day}.{number}.7", 404, "https://news.example.net/"))
    report = write_report(read_lines(lines), tmp_path)
    assert report.tables["broken"]["url"].to_list().index("/sale/") >= 50
    assert "/sale/" in report.actions[0].title
    assert re.search(r'class="marked"[^\n]*To do 1</span> <bdi>/sale/', (tmp_path / "report.html").read_text("utf-8"))
