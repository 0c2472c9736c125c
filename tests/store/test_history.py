import errno
import gzip
import json
import os
import random
import shutil
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import trodden
from tests.lines import line, walk
from tests.store.kills import add_killed
from tests.store.same import assert_same
from trodden.store.manifest import Store

DAY = 86_400


def files_of(store):
    return sorted(store.rglob("*.parquet"))


def named_files(store):
    return sorted(part.data for part in Store.open(store).parts)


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


def test_options_that_name_pages_are_fixed_by_the_first_addition(write, store):
    trodden.add(store, write("1.log", [line(0, "/a?x=1")]), keep_param="x")
    trodden.add(store, later := write("2.log", [line(9, "/a?x=2")]))
    assert trodden.read(store).to_lists() == trodden.read(store, keep_param="x").to_lists() == [["/a?x=1", "/a?x=2"]]
    for options in ({"keep_param": "y"}, {"keep_ids": "/a/*"}):
        with pytest.raises(trodden.TroddenError, match="was fixed by"):
            trodden.add(store, later, **options)
        with pytest.raises(trodden.TroddenError, match="was fixed by"):
            trodden.read(store, **options)


def test_a_new_exclusion_applies_from_then_on(write, store):
    def day(number):
        return write(f"{number}.log", [line(number * DAY + n, f"/{number}/{n}", f"192.0.2.{n}") for n in (1, 2, 3)])

    trodden.add(store, day(0), exclude_client="192.0.2.1")
    assert "is not applied" in trodden.read(store, exclude_client="192.0.2.2").account.warnings[0]
    trodden.add(store, day(0), day(1), exclude_client="192.0.2.2")
    trodden.add(store, day(2))
    found = trodden.read(store, exclude_client="192.0.2.2")
    assert found.to_lists() == [["/0/2"], ["/0/3"], ["/1/3"], ["/2/3"]]
    assert not any("is not applied" in warning for warning in found.account.warnings)


@pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX's")
@pytest.mark.parametrize("exists", [False, True])
def test_a_store_is_its_owners_alone_until_shared(write, store, exists):
    if exists:
        store.mkdir(0o755)
    trodden.add(store, write("1.log", walk(["/a"])))
    assert [path for path in [store, *store.rglob("*")] if path.stat().st_mode & 0o077] == []
    store.chmod(0o750)
    trodden.add(store, write("2.log", walk(["/b"], start=DAY)))
    assert stat.S_IMODE(files_of(store)[-1].stat().st_mode) & 0o047 == 0o040
    assert stat.S_IMODE((store / "trodden-store.key").stat().st_mode) == 0o600


def test_known_files_are_not_read_and_change_nothing(log_lines, write, store, monkeypatch):
    logs = [write(f"{start}.log", log_lines[start : start + 50]) for start in range(0, 1000, 50)]
    trodden.add(store, *logs)
    commit = (store / "trodden-store.json").stat()
    with monkeypatch.context() as patch:
        patch.delattr(trodden.logs, "read_log")
        assert trodden.add(store, *logs)[:2] == (1000, 0)
        assert (store / "trodden-store.json").stat().st_ino == commit.st_ino
        assert trodden.add(store, logs[0].rename(logs[0].with_suffix(".1"))).lines_added == 0
    assert trodden.add(store, write("0.log", log_lines[1000:1050])).lines_added == 50


def test_frequent_additions_leave_few_files_and_records(write, store):
    lines = walk([f"/{n}" for n in range(8)])
    for count in range(1, 9):
        trodden.add(store, write("access.log", lines[:count]), write(f"{count}.log", [line(count, "/", "192.0.2.7")]))
    assert (len(files_of(store)), len(Store.open(store).known_files), trodden.read(store).account.lines) == (1, 9, 16)


def test_what_rotation_leaves_does_not_block_the_rest(write, store, tmp_path):
    good, half = write("access.log.2", walk(["/a", "/b"])), write("access.log", [line(99, "/c")[:25]])
    done = trodden.add(store, half, tmp_path / "access.log.1", tmp_path / "*.gz", good)
    assert done.lines == 2
    assert "access.log.1" in done.notes[0]
    assert trodden.add(store, half, tmp_path / "access.log.1").lines == 2
    with pytest.raises(trodden.TroddenError, match="no such file"):
        trodden.add(store, tmp_path / "acess.log")


def test_a_missing_day_is_named_and_can_be_restored_refilled_or_given_up(write, store, tmp_path):
    first, second = (write(f"{day}.log", walk([f"/{day}", "/z"], start=day * DAY)) for day in (0, 1))
    trodden.add(store, first)
    day = (store / "requests/day=2025-03-10").rename(tmp_path / "away")
    with pytest.raises(trodden.TroddenError, match=r"2 lines of 2025-03-10 .* trodden forget .* --missing"):
        trodden.read(store)
    assert "2025-03-10" in trodden.add(store, second).notes[0]
    day = day.rename(store / "requests/day=2025-03-10")
    assert trodden.read(store).account.lines == 4

    shutil.rmtree(day)
    trodden.add(store, first, second)
    assert trodden.read(store).account.lines == 4

    flip_a_byte(files_of(store)[0])
    assert trodden.forget(store, missing=True)[:2] == (2, 2)
    assert trodden.read(store).to_lists() == [["/1", "/z"]]
    assert trodden.add(store, first, second).lines_added == 2


def test_a_store_at_a_url_is_refused(write):
    with pytest.raises(trodden.TroddenError, match="must be a folder on a disk"):
        trodden.add("memory://history", write("1.log", walk(["/a"])))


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
    trodden.add(store, write("1.log", walk(["/a", "/b"])))
    harm(next(store.glob(victim)))
    for use in (lambda: trodden.read(store), lambda: trodden.forget(store, client="192.0.2.1")):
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
        outcomes.append(Store.open(store).held.lines())
        assert files_of(store) == named_files(store)
    assert len(outcomes) > 5
    assert set(outcomes) == {100, len(log_lines)}


def test_two_writers_take_turns(log_lines, write, store):
    logs = [write(f"{start}.log", log_lines[start : start + 500]) for start in (0, 500, 500, 1000)]
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda log: trodden.add(store, log).lines_added, logs)) == 1500
    assert_same(trodden.read(store), trodden.read(write("whole.log", log_lines[:1500])))


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_at_any_file_operation_loses_nothing_and_doubles_nothing(log_lines, write, store, tmp_path):
    trodden.add(original := tmp_path / "original", write("access.log", log_lines[:100]))
    grown, killed = write("access.log", log_lines), 0
    expected = trodden.read(grown)
    for operations in random.Random(0).sample(range(32), 6):
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(original, store)
        killed += add_killed(operations, store, grown)
        assert trodden.read(store).account.lines in (100, len(log_lines))
        trodden.add(store, grown)
        assert files_of(store) == named_files(store)
        assert_same(trodden.read(store), expected)
    assert killed >= 4
