import json

import polars as pl
import pytest

from trodden.simulate import PLANTED, simulate


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return simulate(1500).write_log(tmp_path_factory.mktemp("mining") / "access.log")


def test_rules_print_the_planted_rule_first(run, log):
    rows = [line.split() for line in run("rules", log).stdout.splitlines() if line.lstrip().startswith("/")]
    assert tuple(rows[0][:2]) == PLANTED.rule
    assert len(rows) == 10


def test_sequences_read_as_paths(run, log):
    assert "/cart → /checkout/delivery → /checkout/payment" in run("sequences", log, "--contiguous").stdout


@pytest.mark.parametrize(
    ("name", "read"), [("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet), ("a.json", pl.read_json)]
)
def test_a_file_gets_all_rows_and_the_terminal_the_top(run, log, name, read):
    summary = json.loads(
        run("itemsets", log, "--min-support", "2%", "--kind", "closed", "--top", 3, "-o", name, "--json").stdout
    )
    assert len(summary["rows"]) == 3 < summary["found"] == read(name).height
    assert read(name)["support"].min() >= 0.02


def test_a_segment_narrows_the_visits(run, log):
    whole, part = (json.loads(run("rules", log, "--json", *more).stdout) for more in ([], ["--segment", 0]))
    assert 0 < part["sessions"] < whole["sessions"] / 2
    assert "0: " in run("rules", log, "--segment", "nobody").stderr


def test_an_empty_result_is_advice_and_no_error(run, log):
    done = run("sequences", log, "--min-support", 0.9)
    assert (done.returncode, done.stderr) == (0, "")
    assert "or less gives some" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--min-support", "lots"], "5%"),
        (["--min-support", 5], "5%"),
        (["--min-support", "0.1%", "--max-patterns", 50], "fits"),
    ],
)
def test_mistakes_exit_2(run, log, options, message):
    done = run("rules", log, *options)
    assert done.returncode == 2
    assert message in done.stderr
