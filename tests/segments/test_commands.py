import json

import polars as pl
import pytest

from trodden.simulate import simulate


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return simulate(500).write_log(tmp_path_factory.mktemp("segments") / "access.log")


def test_segments_prints_exports_saves_and_places(run, log):
    done = run("segments", log, "-o", "labels.csv", "--descriptions", "kinds.csv", "--save", "model.npz")
    assert done.returncode == 0
    assert all(part in done.stdout for part in ("0. Shop", "Typical", "say too little"))
    assert set(pl.read_csv("kinds.csv")["name"]) == {"Shop", "Guides", "Blog", "Help"}
    assert run("segments", log, "--model", "model.npz", "-o", "placed.csv").returncode == 0
    assert pl.read_csv("placed.csv").equals(pl.read_csv("labels.csv"))


@pytest.mark.parametrize("of", ["visitors", "pages"])
def test_segments_as_json(run, log, of):
    summary = json.loads(run("segments", log, "--of", of, "--method", "kmedoids", "-k", 3, "--json").stdout)
    assert (summary["of"], summary["n_clusters"], summary["segments"][2]["segment"]) == (of, 3, 2)


def test_the_picture(run, log, tmp_path):
    assert run("segments", log, "--method", "som", "-k", 4, "--picture", "som.svg").returncode == 0
    assert "Guides" in (tmp_path / "som.svg").read_text()


def test_compare(run, log):
    rows = json.loads(run("compare", log, "--method", "sting", "--method", "mixture", "--json").stdout)["methods"]
    assert {row["method"] for row in rows} == {"mixture", "sting"}
    assert "silhouette" in run("compare", log, "--method", "kmedoids", "-k", 3).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-k", "few"), "n_clusters"),
        (("--method", "x"), "mixture"),
        (("--picture", "a.svg"), "som"),
        (("-o", "a.txt"), ".csv"),
    ],
)
def test_mistakes_are_caught_before_reading(run, arguments, message):
    done = run("segments", "missing.log", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
