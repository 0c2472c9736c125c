"""What each released format version wrote from a simulated log must open, whole, in every later release.

The files beside this are never written again. A new format version adds a folder.
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

import trodden

VERSIONS = [path for path in Path(__file__).parent.iterdir() if path.name.isdigit()]


@pytest.fixture(params=VERSIONS, ids=lambda path: path.name)
def folder(request):
    return request.param


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("name", ["views.parquet", "views.csv", "store"])
def test_sessions_open(folder, expected, name):
    sessions = trodden.read(folder / name)
    assert sessions.to_lists() == expected["sessions"]
    if name != "views.csv":
        assert (sessions.account.lines, sessions.others.height) == (expected["lines"], expected["others"])


def test_a_store_still_knows_its_lines(folder, tmp_path):
    store = shutil.copytree(folder / "store", tmp_path / "store")
    assert trodden.add(store, folder / "access.log.gz").lines_added == 0


def test_models_open(folder, expected):
    sessions = trodden.read(folder / "views.parquet")
    assert trodden.Segments.load(folder / "segments.npz").predict(sessions).tolist() == expected["segments"]
    assert trodden.NextPage.load(folder / "next-page.npz").predict([["/"], ["/shop"]], top=3) == expected["next"]


def test_a_store_of_format_2_knows_its_lines_in_another_file(tmp_path):
    """Fingerprints must never change, and this file is not one that the store knows whole."""
    folder = Path(__file__).parent / "2"
    lines = gzip.decompress((folder / "access.log.gz").read_bytes()).splitlines(keepends=True)
    (tmp_path / "some.log").write_bytes(b"".join(lines[::2]))
    store = shutil.copytree(folder / "store", tmp_path / "store")
    assert trodden.add(store, tmp_path / "some.log").lines_added == 0
