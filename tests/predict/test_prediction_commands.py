import json
from pathlib import Path

import pytest

from tests.lines import walk
from tests.predict.entries import entries
from trodden.simulate import PLANTED, simulate


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    simulate(visits=600).write_log(path := tmp_path_factory.mktemp("logs") / "access.log")
    return path


def test_train_then_predict(run, log):
    trained = run("train", log)
    assert all(word in trained.stdout for word in ("hit@1", "MRR", "markov", "by training size", "next-page.npz"))
    page, following = PLANTED.rule
    assert run("predict", "next-page.npz", page).stdout.splitlines()[2].startswith(following)
    unseen = run("predict", "next-page.npz", "/nowhere", "--json", "--top", 2)
    assert len(json.loads(unseen.stdout)["next"]) == 2
    assert "has not seen /nowhere" in unseen.stderr


def test_train_as_json(run, log):
    summary = json.loads(run("train", log, "--method", "markov", "--window", "500", "-o", "m.npz", "--json").stdout)
    assert summary["evaluation"]["train_sessions"] == 400
    assert [row["method"] for row in summary["evaluation"]["accuracy"]] == ["markov", "popularity"]


def test_a_tiny_log_still_gives_a_model_and_says_what_it_lacks(run):
    Path("tiny.log").write_text("".join(entries(["/", "/a"]) + walk(["/", "/a", "/mine"])))
    done = run("train", "tiny.log")
    assert "plain counts" in done.stdout
    assert "Give it a longer log" in done.stdout
    assert "1 of 3 pages are not shown to be public" in done.stdout
    assert "/a" in run("predict", "next-page.npz", "/").stdout
    assert "/mine" not in run("predict", "next-page.npz", "/a").stdout


def test_a_model_never_replaces_another_file(run, log):
    Path("notes.txt").write_text("mine")
    assert run("train", log, "--method", "markov", "-o", "notes.txt").returncode == 2
    assert Path("notes.txt").read_text() == "mine"


@pytest.mark.parametrize("command", ["predict", "serve"])
def test_a_file_that_is_no_model_is_named(run, log, command):
    done = run(command, log)
    assert done.returncode == 2
    assert "is not a Trodden next-page model" in done.stderr


def test_prefetch_writes_its_folder_twice_and_never_the_sign_out_link(run, log):
    assert "found their page waiting" in run("prefetch", log).stdout
    summary = json.loads(run("prefetch", log, "--budget", "5kB", "--json").stdout)
    assert 0 < summary["replay"]["wasted_per_view"] <= 5_000
    texts = {path.name: path.read_text() for path in Path("trodden-prefetch").glob("[a-z]*")}
    assert [name for name, text in texts.items() if PLANTED.sign_out in text] == ["left-out.csv"]
    assert "/shop/size-guide" in texts["prefetch.js"]
