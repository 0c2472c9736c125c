import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

import trodden
from tests.store.same import assert_same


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
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--scheduler-file", note]
            process = running.enter_context(subprocess.Popen([*command, "--no-dashboard"], stderr=subprocess.DEVNULL))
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
    tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert trodden.Segments(4).fit(spread).labels_.tolist() == trodden.Segments(4).fit(expected).labels_.tolist()
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) == tasks + 2

    def kill_one(activity, done):
        if activity == "Cutting visits":
            assert all(client.has_what().values()), "both workers should hold requests"
            workers[0].kill()
            time.sleep(0.1)

    monkeypatch.setattr(trodden.progress, "listeners", [kill_one])
    assert_same(trodden.read(*pieces, cluster=address), expected)
    assert workers[0].poll() is not None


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
