import json
import os
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from tests.lines import walk
from trodden import TroddenError
from trodden.output import write_folder, write_table
from trodden.saved import open_model, save_model

TABLE = pl.DataFrame({"page": ["=1+1", "/a"], "pages": [["@x", "/b"], []], "change": [-1, 2]})


def test_csv_cells_stay_text(tmp_path):
    write_table(TABLE, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,'@x | /b,-1"


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.parquet"])
def test_an_earlier_result_is_replaced_and_a_strangers_file_is_not(tmp_path, name):
    write_table(TABLE, path := tmp_path / name)
    write_table(TABLE.head(1), path)
    getattr(pl.DataFrame({"mine": [1]}), f"write_{path.suffix[1:]}")(path)
    theirs = path.read_bytes()
    with pytest.raises(TroddenError, match="left alone"):
        write_table(TABLE, path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (theirs, [path])


def test_a_folder_loses_only_its_own_stale_files(tmp_path):
    write_folder(tmp_path, {"report.html": "one", "old.parquet": TABLE})
    (tmp_path / "notes.txt").write_text("mine")
    write_folder(tmp_path, {"report.html": "two"})
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["notes.txt", "report.html"]
    with pytest.raises(TroddenError, match="left alone"):
        write_folder(tmp_path, {"report.html": "three", "notes.txt": "ours"})
    assert [(tmp_path / name).read_text() for name in ("report.html", "notes.txt")] == ["two", "mine"]


def test_a_failed_write_leaves_the_earlier_results_whole(tmp_path):
    write_folder(tmp_path, {"report.html": "one"})
    with pytest.raises(TroddenError, match="cannot be written"):
        write_folder(tmp_path, {"report.html": "two", "nested.csv": pl.DataFrame({"a": [{"b": 1}]})})
    assert [path.read_text() for path in tmp_path.iterdir() if path.suffix != ".json"] == ["one"]


def test_a_model_of_another_kind_or_a_damaged_one_is_named(tmp_path):
    save_model(path := tmp_path / "m.npz", "toy", {"size": 3}, {"weights": np.arange(3)})
    with open_model(path, "toy") as (facts, arrays):
        assert (facts, arrays["weights"].tolist()) == ({"size": 3}, [0, 1, 2])
    with pytest.raises(TroddenError, match="holds a toy model"), open_model(path, "other"):
        pass
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(TroddenError, match="damaged"), open_model(path, "toy"):
        pass


@pytest.mark.parametrize(
    ("name", "text"),
    [("t.json", '[{"page": "/mine"}]'), ("t.json", '{"a": 1}'), ("t.csv", "page,pages,change,my notes\n/a,,1,fix\n")],
)
def test_a_file_that_only_resembles_a_result_is_kept(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    for table in (TABLE, TABLE.clear()):
        with pytest.raises(TroddenError, match="left alone"):
            write_table(table, path)
    assert path.read_text() == text


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.parquet"])
def test_a_result_may_gain_columns_or_become_empty_and_keeps_its_mode(tmp_path, name):
    earlier = pl.DataFrame(dict.fromkeys("abcde", 1))
    write_table(earlier, path := tmp_path / name)
    path.chmod(0o640)
    for table in (earlier.with_columns(f=2), earlier.with_columns(f=2).clear()):
        write_table(table, path)
    assert path.stat().st_mode & 0o777 == 0o640


def test_two_commands_share_a_folder_and_an_edited_file_is_kept(tmp_path):
    write_folder(tmp_path, {"prefetch.js": "one", "warm.txt": "/"})
    write_folder(tmp_path, {"report.html": "page"})
    with pytest.raises(TroddenError, match="left alone"):
        write_folder(tmp_path, {"report.html": "page", "warm.txt": "not theirs"})
    (tmp_path / "warm.txt").write_text("edited")
    write_folder(tmp_path, {"prefetch.js": "two"})
    found = {path.name: path.read_text() for path in tmp_path.glob("[!.]*")}
    assert found == {"prefetch.js": "two", "warm.txt": "edited", "report.html": "page"}


def test_a_folder_from_the_first_release_is_still_ours_and_a_damaged_index_is_named(tmp_path):
    for name in (names := ["old.parquet", "report.html"]):
        (tmp_path / name).write_text("old")
    (index := tmp_path / ".trodden-files.json").write_text(json.dumps(names))
    write_folder(tmp_path, {"report.html": "new"})
    assert [path.read_text() for path in tmp_path.glob("[!.]*")] == ["new"]
    for damage in ('{"a"', "3", '{"a": 1}'):
        index.write_text(damage)
        with pytest.raises(TroddenError, match="damaged"):
            write_folder(tmp_path, {"report.html": "newer"})


def test_no_command_replaces_its_input(run, tmp_path):
    (tmp_path / "a.log").write_text("".join(walk(["/", "/a"])))
    run("sessions", "a.log", "-o", "views.parquet")
    before = (tmp_path / "views.parquet").read_bytes()
    for command in (["stats", "views.parquet"], ["sessions", "views.parquet", "--min-views", "3"], ["stats", "a.log"]):
        assert run(*command, "-o", "views.parquet").returncode == 2
    assert (tmp_path / "views.parquet").read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and SIGHUP")
def test_a_full_output_and_a_hangup_end_cleanly(tmp_path):
    (log := tmp_path / "a.log").write_text("".join(walk(["/", "/a"])))
    command = [sys.executable, "-m", "trodden", "sessions"]
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run([*command, log, "--json"], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (
        2,
        "Error: The output cannot be written: No space left on device.",
    )

    os.mkfifo(pipe := tmp_path / "pipe")
    default_hangup = lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([*command, pipe], stderr=subprocess.PIPE, text=True, preexec_fn=default_hangup) as reading:
        with pipe.open("w"):
            reading.send_signal(signal.SIGHUP)
        assert (reading.wait(60), reading.stderr.read()) == (128 + signal.SIGHUP, "")


def test_a_page_named_like_a_folder_is_no_input(run, tmp_path):
    (tmp_path / "a.log").write_text("".join(walk(["/", "/a"], assets=True)))
    assert [run("flows", "a.log", "--page", "/", "-o", "flows.csv").returncode for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["views.csv", "views.parquet"])
def test_a_strangers_file_is_refused_before_any_log_is_read(run, tmp_path, name):
    getattr(pl.DataFrame({"mine": [1]}), f"write_{name.partition('.')[2]}")(tmp_path / name)
    assert "left alone" in run("sessions", "absent.log", "-o", name).stderr
