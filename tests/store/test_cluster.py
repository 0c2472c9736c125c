import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import trodden
from tests.store.same import assert_same
from trodden.ingest.files import file_pieces
from trodden.ingest.reading import read_bucketed
from trodden.options import ReadOptions
from trodden.store.budget import Budget


@pytest.fixture
def pieces(log_lines, write):
    return [
        write(f"{start}.log", log_lines[max(0, start - 9) : start + 700]) for start in range(0, len(log_lines), 700)
    ]


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers, on loopback."""
    from distributed import Client

    note = tmp_path / "scheduler.json"
    with ExitStack() as running:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
            process = running.enter_context(subprocess.Popen([*command, "--scheduler-file", note, "--no-dashboard"]))
            running.callback(process.kill)
            return process

        start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path) for _ in range(2)]
        with Client(scheduler_file=note, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield json.loads(note.read_text())["address"], client, workers


def test_a_cluster_gives_the_same_sessions_although_a_worker_is_killed(cluster, pieces, tmp_path, monkeypatch):
    address, client, workers = cluster
    trodden.add(tmp_path / "store", *pieces)
    expected = trodden.read(tmp_path / "store")
    assert_same(spread := trodden.read(tmp_path / "store", cluster=address), expected)
    with monkeypatch.context() as patch:
        patch.setattr(Budget, "of", lambda _: Budget(1000, 10, 1500))
        with read_bucketed(tmp_path / "store", cluster=address) as held:
            assert os.getpid() not in set(held.each(lambda _: os.getpid()))
            assert_same(held.whole(), expected)
    tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert trodden.Segments(4).fit(spread).labels_.tolist() == trodden.Segments(4).fit(expected).labels_.tolist()
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) == tasks + 2

    def kill_one(activity, done):
        if activity == "Sessionising":
            assert all(client.has_what().values()), "both workers should hold requests"
            workers[0].kill()
            time.sleep(0.1)

    monkeypatch.setattr(trodden.progress, "listeners", [kill_one])
    assert_same(trodden.read(*pieces, cluster=address), expected)
    assert workers[0].poll() is not None


def test_visits_on_a_lost_worker_are_made_again(cluster, pieces, monkeypatch):
    address, _, workers = cluster
    expected = trodden.read(*pieces)
    monkeypatch.setattr(Budget, "of", lambda _: Budget(1000, 10, 1500))
    with read_bucketed(*pieces, cluster=address) as held:
        holder = next(held.each(lambda _: os.getpid()))
        next(worker for worker in workers if worker.pid == holder).kill()
        assert_frame_equal(held.whole().events, expected.events)


def test_one_file_is_read_in_pieces_by_the_workers(cluster, log_lines, write, monkeypatch):
    address, client, _ = cluster
    lines = [*log_lines[:900], "no request\n", *log_lines[900:]]
    whole, copy = write("access.log", lines), write("copy.log", lines[500:600])
    monkeypatch.setattr(file_pieces, "PIECE_BYTES", whole.stat().st_size // 5)
    assert len(list(file_pieces.shared_out([file_pieces.Piece(0, str(whole))], ReadOptions(), 2))) >= 5
    assert_same(trodden.read(whole, copy, cluster=address), trodden.read(whole))
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_one_filter_gives_the_same_visits_from_every_input(cluster, log_lines, write, store, tmp_path):
    trodden.add(store, log := write("access.log", log_lines))
    trodden.write_sessions(everything := trodden.read(log), saved := tmp_path / "views.parquet")
    trodden.write_sessions(everything, table := tmp_path / "views.csv")
    day = everything.table["start"][len(everything) // 2].date()
    by_hand = everything.table.filter(
        pl.col("device") == "phone", pl.col("channel") != "direct", pl.col("start").dt.date() == day
    )
    expected = everything[by_hand["session"].to_numpy()].views
    assert 0 < expected.height < everything.views.height / 4
    asked = {"where": ["device=phone", "channel!=direct"], "since": day, "until": day, "timezone": "UTC"}
    for source, address in (
        (log, None),
        (saved, None),
        (table, None),
        (store, None),
        (log, cluster[0]),
        (store, cluster[0]),
    ):
        assert_frame_equal(trodden.read(source, cluster=address, **asked).views, expected)


def test_a_missing_scheduler_is_named(pieces, monkeypatch, tmp_path):
    monkeypatch.setattr(trodden.store.cluster, "CONNECT_SECONDS", 0.2)
    with pytest.raises(trodden.TroddenError, match="No Dask scheduler answers"):
        trodden.read(*pieces, cluster="tcp://127.0.0.1:1")


def test_logs_are_read_from_s3(pieces, monkeypatch):
    import fsspec
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        endpoint = "http://{}:{}".format(*server.get_host_and_port())
        settings = {
            "ENDPOINT_URL": endpoint,
            "ACCESS_KEY_ID": "test",
            "SECRET_ACCESS_KEY": "test",
            "EC2_METADATA_DISABLED": "true",
        }
        for name, value in settings.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        bucket = fsspec.filesystem("s3", skip_instance_cache=True)
        bucket.mkdir("logs")
        bucket.pipe({f"logs/site/{path.name}": path.read_bytes() for path in pieces})
        found, expected = trodden.read("s3://logs/site/"), trodden.read(*pieces)
        assert (found.summary(), found.to_lists()) == (expected.summary(), expected.to_lists())
    finally:
        server.stop()
