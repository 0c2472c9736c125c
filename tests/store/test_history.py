import errno
import gzip
import json
import os
import random
import shutil
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import trodden
from tests.lines import line, walk
from tests.store.same import assert_same
from trodden.store.manifest import Store

DAY = 86_400


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def files_of(store):
    return sorted(store.rglob("*.parquet"))


def named_files(store):
    return sorted(part.data for log in Store.open(store).logs for part in log.parts)


def test_a_growing_and_then_rotated_log_counts_each_line_once(log_lines, write, store, tmp_path):
    lines = [*log_lines[:500], log_lines[499], *log_lines[500:]]
    assert trodden.add(store, write("access.log", [*lines[:1000], lines[1000][:40]])).lines_added == 1001
    assert trodden.add(store, write("access.log", lines[:2000])).lines_added == 999
    assert trodden.add(store, tmp_path / "access.log").lines_added == 0
    (rotated := tmp_path / "access.log.1.gz").write_bytes(gzip.compress("".join(lines[:2500]).encode()))
    done = trodden.add(store, write("access.log", lines[2500:]), rotated)
    assert (done.lines_added, done.lines) == (len(lines) - 2000, len(lines))
    assert files_of(store) == named_files(store)
    assert_same(trodden.read(store), trodden.read(write("whole.log", lines)))


def test_sessions_and_verdicts_run_across_additions(write, store):
    trodden.add(store, write("1.log", [line(0, "/a"), line(0, "/a", "192.0.2.2")]))
    trodden.add(store, write("2.log", [line(60, "/b"), line(3600, "/robots.txt", "192.0.2.2")]))
    assert trodden.read(store).to_lists() == [["/a", "/b"]]


def test_a_period_of_a_store_is_that_period_of_its_logs(write, store):
    log = write("1.log", [line(day * DAY, f"/{day}") for day in range(9)])
    trodden.add(store, log)
    for period in ({"since": "2025-03-13", "until": "2025-03-14"}, {"since": "2030-01-01"}):
        assert_same(trodden.read(store, **period), trodden.read(log, **period))


def test_dropped_days_do_not_come_back(write, store):
    log = write("1.log", [line(day * DAY + hour, f"/{day}") for day in range(5) for hour in (0, 9)])
    trodden.add(store, log)
    assert trodden.add(store, keep_days=2).lines_dropped == 6
    assert trodden.add(store, log).lines_added == 0
    assert trodden.read(store).to_lists() == [["/3"], ["/4"]]
    assert [path.name for path in sorted((store / "requests").iterdir())] == ["day=2025-03-13", "day=2025-03-14"]


def test_options_that_discard_are_fixed_by_the_first_addition(write, store):
    trodden.add(store, write("1.log", [line(0, "/a?x=1")]), keep_param="x", exclude_client="192.0.2.9")
    trodden.add(store, later := write("2.log", [line(9, "/a?x=2"), line(9, "/b", "192.0.2.9")]))
    assert trodden.read(store).to_lists() == trodden.read(store, keep_param="x").to_lists() == [["/a?x=1", "/a?x=2"]]
    for options in ({"keep_param": "y"}, {"exclude_client": "192.0.2.8"}, {"keep_ids": "/a/*"}):
        with pytest.raises(trodden.TroddenError, match="was fixed by"):
            trodden.add(store, later, **options)
        with pytest.raises(trodden.TroddenError, match="was fixed by"):
            trodden.read(store, **options)


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
def test_the_key_is_its_owners_alone(write, store):
    trodden.add(store, write("1.log", walk(["/a"])))
    assert stat.S_IMODE((store / "trodden-store.key").stat().st_mode) == 0o600


def test_a_folder_of_other_files_is_not_made_a_store(write, run, tmp_path):
    done = run("add", tmp_path, write("1.log", walk(["/a"])))
    assert (done.returncode, [path.name for path in tmp_path.iterdir()]) == (2, ["1.log"])
    assert "is not a store" in done.stderr


def test_a_store_is_never_read_as_logs(write, store, tmp_path):
    write("access.log", walk(["/a", "/b"]))
    assert [trodden.add(store, tmp_path).lines_added for _ in range(2)] == [2, 0]
    assert trodden.read(tmp_path).account.lines == 2
    with pytest.raises(trodden.TroddenError, match="Add the logs"):
        trodden.add(tmp_path / "other", store)


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [flip_a_byte, os.unlink])
@pytest.mark.parametrize("victim", ["requests/*/*.parquet", "trodden-store.json"])
def test_a_damaged_store_is_named_as_such(write, store, harm, victim):
    trodden.add(store, log := write("1.log", walk(["/a", "/b"])))
    harm(next(store.glob(victim)))
    for use in (lambda: trodden.read(store), lambda: trodden.add(store, log)):
        with pytest.raises(trodden.TroddenError, match="is damaged"):
            use()


def test_a_newer_store_is_refused(write, store):
    trodden.add(store, write("1.log", walk(["/a"])))
    (store / "trodden-store.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(trodden.TroddenError, match="newer Trodden"):
        trodden.read(store)


def test_a_bad_file_adds_nothing_of_the_good_ones(log_lines, write, store, tmp_path):
    trodden.add(store, write("1.log", log_lines[:100]))
    (tmp_path / "3.log.gz").write_bytes(gzip.compress("".join(log_lines[900:]).encode())[:-99])
    with pytest.raises(trodden.TroddenError, match=r"3\.log\.gz"):
        trodden.add(store, write("2.log", log_lines[100:900]), tmp_path / "3.log.gz")
    assert (trodden.read(store).account.lines, files_of(store)) == (100, named_files(store))


def test_a_full_disk_at_any_write_leaves_the_store_before_or_after(log_lines, write, store, monkeypatch):
    trodden.add(store, write("access.log", log_lines[:100]))
    grown, real_sync, outcomes = write("access.log", log_lines), os.fsync, []
    while len(log_lines) not in outcomes:
        syncs = iter(range(len(outcomes)))

        def sync(descriptor, syncs=syncs):
            if next(syncs, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            real_sync(descriptor)

        monkeypatch.setattr(os, "fsync", sync)
        with pytest.raises(trodden.TroddenError, match="No space left"):
            trodden.add(store, grown)
        outcomes.append(sum(log.lines for log in Store.open(store).logs))
        assert files_of(store) == named_files(store)
    assert len(outcomes) > 5
    assert set(outcomes) == {100, len(log_lines)}


def test_two_writers_take_turns(log_lines, write, store):
    logs = [write(f"{start}.log", log_lines[start : start + 500]) for start in (0, 500, 500, 1000)]
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda log: trodden.add(store, log).lines_added, logs)) == 1500
    assert_same(trodden.read(store), trodden.read(write("whole.log", log_lines[:1500])))


KILLED_ADD = """
import os, signal, sys, trodden.store
calls = iter(range(int(sys.argv[1])))
def die(frame, event, function):
    if event == "c_call" and function.__name__ in ("write", "fsync", "replace", "unlink", "mkdir", "open"):
        if "/store/" in frame.f_code.co_filename or "pathlib" in frame.f_code.co_filename:
            next(calls, None) is None and os.kill(os.getpid(), signal.SIGKILL)
import threading
threading.setprofile(die), sys.setprofile(die)
trodden.add(*sys.argv[2:])
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_at_any_file_operation_loses_nothing_and_doubles_nothing(log_lines, write, store, tmp_path):
    trodden.add(original := tmp_path / "original", write("access.log", log_lines[:100]))
    grown, killed = write("access.log", log_lines), 0
    expected = trodden.read(grown)
    for operations in random.Random(0).sample(range(48), 8):
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(original, store)
        ended = subprocess.run([sys.executable, "-c", KILLED_ADD, str(operations), store, grown], check=False)
        killed += ended.returncode == -signal.SIGKILL
        assert trodden.read(store).account.lines in (100, len(log_lines))
        trodden.add(store, grown)
        assert files_of(store) == named_files(store)
        assert_same(trodden.read(store), expected)
    assert killed >= 5
