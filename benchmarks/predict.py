"""Training, predicting, serving and prefetch planning.

No installed library predicts the next page, so the one peer is a first-order Markov chain in plain Python, beside ours.
"""

import http.client
import json
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from benchmarks.harness import INPUTS, Cost, Row, call, made, real_lists, trodden
from trodden import NextPage, Sessions
from trodden.ingest.files.session_files import write_sessions
from trodden.predict import outlook
from trodden.simulate import simulate

MODEL = INPUTS / "next-page.npz"
RATE, SECONDS, CONNECTIONS = 500, 10, 8
Lists = list[list[str]]


def run() -> Iterator[Row]:
    for visits, pages in ((5_000, 120), (100_000, 5_000), (1_000_000, 50_000)):
        given = f"{visits:,} simulated visits, {pages:,} pages"
        path = saved_sessions(visits, pages)
        yield Row("`trodden train`", given, trodden("train", path, "-o", MODEL, runs=2 if visits < 10_000 else 1))
        yield Row("`trodden predict`", given, trodden("predict", MODEL, "/", "/shop"))
        yield Row("`trodden prefetch`", given, trodden("prefetch", path, "-o", INPUTS / "prefetch"))
    sessions = simulate(visits=100_000, pages=5_000).sessions
    yield Row("The report's part", "100,000 simulated visits", call(partial(outlook, sessions)))
    yield from _answers(NextPage.load(MODEL), sessions[:2_000].to_lists(), given)
    yield from _real("fifa")


def saved_sessions(visits: int, pages: int) -> Path:
    return made(f"visits-{visits}-{pages}.parquet", lambda path: write_sessions(simulate(visits, pages).sessions, path))


def _real(name: str) -> Iterator[Row]:
    lists = real_lists(name)
    sessions, model = Sessions.from_lists(lists), NextPage()
    yield Row("`NextPage().fit`", name, call(partial(model.fit, sessions), runs=1))
    yield Row(
        "`trodden train`",
        name,
        trodden("train", made(f"{name}-views.parquet", partial(write_sessions, sessions)), "-o", MODEL),
    )
    yield Row(
        '`NextPage("cluster-network").fit`', name, call(partial(NextPage("cluster-network").fit, sessions), runs=2)
    )
    ours, theirs = call(partial(NextPage("markov").fit, sessions)), call(partial(_plain_chain, lists))
    yield Row('`NextPage("markov").fit`', name, ours, "Python counters", theirs)
    yield from _answers(model, lists[:2_000], name)


def _plain_chain(lists: Lists) -> dict[str, list[tuple[str, int]]]:
    after = defaultdict(Counter)
    for pages in lists:
        for page, following in pairwise(pages):
            after[page][following] += 1
    return {page: counts.most_common(40) for page, counts in after.items()}


def _answers(model: NextPage, visits: Lists, given: str) -> Iterator[Row]:
    histories = [pages[: len(pages) // 2 + 1][-100:] for pages in visits]
    times = [call(partial(model.predict_one, history), runs=1).seconds for history in histories]
    yield Row("One prediction, median", given, Cost(float(np.median(times))))
    yield Row("One prediction, 99th percentile", given, Cost(float(np.quantile(times, 0.99))))
    yield Row(f"{len(histories):,} predictions at once", given, call(partial(model.predict, histories)))
    yield Row(f"`trodden serve` at {RATE} requests a second, 99th percentile", given, _served(histories))


def _served(histories: Lists) -> Cost:
    command = [sys.executable, "-m", "trodden", "serve", MODEL, "--port", "0", "--json"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(CONNECTIONS) as pool,
    ):
        try:
            address = urlsplit(json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]).netloc
            targets = [f"/next?{urlencode({'page': history}, doseq=True)}" for history in histories]
            delays = list(pool.map(partial(_ask, address, targets, time.perf_counter() + 1), range(CONNECTIONS)))
        finally:
            server.terminate()
    return Cost(float(np.quantile(np.concatenate(delays), 0.99)))


def _ask(address: str, targets: list[str], start: float, first: int) -> list[float]:
    """Delays count from when each request was due, so a server that falls behind cannot hide it."""
    connection, delays = http.client.HTTPConnection(address), []
    for number in range(first, RATE * SECONDS, CONNECTIONS):
        due = start + number / RATE
        time.sleep(max(0, due - time.perf_counter()))
        connection.request("GET", targets[number % len(targets)])
        answer = connection.getresponse()
        if "next" not in json.load(answer):
            raise RuntimeError(f"The server answered {answer.status}.")
        delays.append(time.perf_counter() - due)
    connection.close()
    return delays
