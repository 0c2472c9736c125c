import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

OF_A_FUNNEL = (), ("--goal", "cart"), ("-s", "/", "-s", "/help")


@pytest.fixture(scope="module")
def log(site, tmp_path_factory):
    return site.write_log(tmp_path_factory.mktemp("flows") / "access.log")


@pytest.mark.parametrize(
    ("command", "printed", "column"),
    [
        ("stats", "3,900 people", "stay_sd"),
        ("stats --by segment", "By segment", "segment"),
        ("stats --by day", "2026-03-29", "day"),
        ("stats --by tree", "/shop/tents", "parent"),
        ("stats --by stay", "Views by their stay", "at_least"),
        ("faults", "/guides/winter-kit-list", "linked_from"),
        ("faults --slow", "/shop/gift-finder", "seconds_p95"),
        ("flows", "/newsletter", "count"),
        ("flows --page /cart", "/checkout/delivery", "side"),
        ("flows --steps 3 --by folder", "Step 2", "step"),
        ("missing-links", "/help/returns/start-a-return", "wanted"),
        ("funnel", "worst drop-off is after /checkout/delivery", "went_to"),
        ("funnel -s /shop/* -s /cart --goal /checkout/thanks", "after /shop/*", "drop_off"),
        ("funnel --goal /", "Name the steps", "step"),
        ("funnel --by device --within 7d", "people", "device"),
        ("stats --by source --by week --goal /cart", "Conversions:", "conversion_high"),
        ("stats --by event", "POST /checkout", "events"),
        ("paths --around /cart", "(entered)", "share"),
        ("paths --first device=phone", "device=phone | the rest", "differs"),
        ("retention --by device", "an address with a browser", "cohort"),
        ("changes --first device=phone --goal /cart", "Second: The rest", "cause_name"),
        ("changes", "differs beyond chance", "changed"),
        ("changes --segment 0", "The other segments", "difference"),
    ],
)
def test_commands_print_and_export(run, log, command, printed, column):
    name, *options = command.split()
    assert printed in run(name, log, *options, "-o", "table.csv").stdout
    assert json.loads(run(name, log, *options, "--json", "-o", "table.parquet").stdout)
    saved = pl.read_parquet("table.parquet")
    assert column in saved.columns
    assert pl.read_csv("table.csv", infer_schema=False).shape == saved.shape


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("stats --by source --by device,week", "one dimension or two"),
        ("funnel --goal /cart --goal /help", "one goal"),
        ("stats --goal a=/cart --goal a=/help", "Two goals are named"),
        ("flows --by folder", "goes with --steps"),
        ("changes --segment 9", "no segment 9"),
        ("changes --segment 1 --segment 1", "two different"),
        ("changes --segment 1 --compare 7d", "either periods, or segments"),
    ],
)
def test_mistakes_name_their_cause(run, log, command, cause):
    name, *options = command.split()
    result = run(name, log, *options)
    assert result.returncode == 2
    assert cause in result.stderr


def test_a_segment_is_chosen_by_number_or_name(run, log):
    by_number = run("changes", log, "--segment", 0, "--json").stdout
    assert run("changes", log, "--segment", json.loads(by_number)["second"].upper(), "--json").stdout == by_number


def test_goals_are_named_in_the_settings(run, log):
    Path("trodden.toml").write_text('[goals]\nsale = "POST /checkout"\ncart = "/cart"\n')
    row = json.loads(run("stats", log, "--by", "device", "--json").stdout)["rows"][0]
    assert 0 < row["conversions_sale"] < row["conversions_cart"] == row["conversions"]
    lasts = (json.loads(run("funnel", log, *each, "--json").stdout)["steps"][-1]["step"] for each in OF_A_FUNNEL)
    assert list(lasts) == ["sale", "cart", "/help"]


@pytest.mark.parametrize(
    "command", ["stats --goal", "funnel --goal", "changes --goal", "paths --around", "flows --page"]
)
def test_a_goal_that_nobody_reached_is_a_result(run, log, command):
    name, option = command.split()
    result = run(name, log, option, "/basket")
    assert (result.returncode, "No visit reached '/basket'" in result.stderr) == (0, True)


@pytest.mark.parametrize(
    "command", ["stats", "faults", "flows", "paths", "missing-links", "funnel -s / -s /cart", "retention"]
)
def test_a_filter_that_leaves_nothing(run, log, command):
    name, *options = command.split()
    assert run(name, log, *options, "--where", "source=nowhere").returncode == 0


def test_flows_need_no_numba():
    code = "import sys, trodden.patterns, trodden.simulate; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
