"""Itemsets, sequences, rules and classes, beside pyfim, mlxtend, prefixspan, seq2pat and scikit-learn.

Each side starts from its own input form, already in memory, and ends with its own table or list of patterns.
"""

import math
import os
import signal
import threading
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing import get_context

import fim
import pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from prefixspan import PrefixSpan
from sequential.seq2pat import Seq2Pat
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.harness import Cost, Row, call, made, real_lists, trodden
from benchmarks.predict import saved_sessions
from trodden import Sessions
from trodden.errors import LimitError
from trodden.patterns import itemsets, rules, sequences
from trodden.predict.classes import NearestNeighbours, classify
from trodden.simulate import PLANTED, simulate

SET_SUPPORTS = {"kosarak": 0.0015, "bms2": 0.0002, "nasa": 0.001, "wikispeedia": 0.0001}
SEQUENCE_SUPPORTS = {"kosarak": 0.0015, "bms2": 0.0002, "nasa": 0.002}
PATIENCE = 8
"""The seconds that a slow peer gets. One that needs more is shown with this time."""
Lists = list[list[str]]


def run() -> Iterator[Row]:
    yield from _simulated()
    for name, support in SET_SUPPORTS.items():
        yield from _sets(name, support)
    for name, support in SEQUENCE_SUPPORTS.items():
        lists = real_lists(name)
        sessions, given = Sessions.from_lists(lists), f"{name} at {support:.2%}"
        cost = call(partial(sequences, sessions, support))
        for peer in _prefixspan, _seq2pat:
            yield _beside_slow(Row("sequences", given, cost), peer, name, support)
        yield Row("contiguous sequences", given, call(partial(sequences, sessions, support, contiguous=True)))
    fifa = Sessions.from_lists(real_lists("fifa"))
    for find, support, kind in (itemsets, 0.05, "all"), (itemsets, 0.05, "closed"), (sequences, 0.01, "all"):
        cost = call(partial(_refused, partial(find, fifa, support, kind=kind)), runs=1)
        yield Row(f"{kind} {find.__name__}, refused", f"fifa at {support:.0%}", cost)
    yield from _neighbours()


def _simulated() -> Iterator[Row]:
    log = made("mining.log", lambda path: simulate(10_000).write_log(path))
    for visits in 100_000, 1_000_000:
        saved = saved_sessions(visits, 5_000)
        for command in ["rules"], ["itemsets"], ["sequences"], ["classify", "--goal", PLANTED.goal]:
            if visits == 100_000:
                yield Row(f"trodden {command[0]}", "log of 10,000 visits", trodden(*command, log, runs=2))
            yield Row(f"trodden {command[0]}", f"{visits:,} saved visits", trodden(*command, saved))
    shop = simulate(100_000, 5_000)
    yield Row("classify by labels", "100,000 visits", call(partial(classify, shop.sessions, shop.kinds), runs=1))


def _sets(name: str, support: float) -> Iterator[Row]:
    lists = real_lists(name)
    sessions, given, least = Sessions.from_lists(lists), f"{name} at {support:.2%}", math.ceil(support * len(lists))
    for kind in "all", "closed", "maximal":
        peers = [
            (call(partial(each, lists, target=kind[0], supp=-least), runs=2), each)
            for each in (fim.eclat, fim.fpgrowth)
        ]
        peer_cost, peer = min(peers, key=lambda each: each[0].seconds)
        row = Row(f"{kind} itemsets", given, call(partial(itemsets, sessions, support, kind=kind), runs=5))
        yield row._replace(peer=f"pyfim {peer.__name__}", peer_cost=peer_cost)
        if kind == "all" and name != "wikispeedia":
            yield _beside_slow(row, _mlxtend, name, support)
    if name == "nasa":
        cost = call(partial(rules, sessions, 2 * support, min_confidence=0.5))
        yield _beside_slow(Row("rules", f"{name} at {2 * support:.2%}", cost), _mlxtend_rules, name, 2 * support)


def _neighbours() -> Iterator[Row]:
    shop = simulate(12_000)
    counts, labels = shop.sessions.matrix(), shop.kinds[:10_000]
    known, asked = shop.sessions[:10_000], shop.sessions[10_000:]
    for measure in "euclidean", "manhattan", "minkowski", "canberra", "cosine":
        theirs = KNeighborsClassifier(15, metric=measure, p=3, algorithm="brute", n_jobs=-1)
        rows = (
            counts.toarray()
            if measure in ("minkowski", "canberra")
            else counts.sign()
            if measure == "cosine"
            else counts
        )
        cost = call(lambda measure=measure: NearestNeighbours(15, measure).fit(known, labels).predict(asked))
        peer_cost = call(
            lambda theirs=theirs, rows=rows: theirs.fit(rows[:10_000], labels).predict(rows[10_000:]), runs=1
        )
        yield Row(f"neighbours, {measure}", "2,000 against 10,000 visits", cost, "scikit-learn", peer_cost)


def _refused(work: Callable[[], object]) -> None:
    try:
        work()
    except LimitError:
        return
    raise AssertionError("The limit did not hold.")


Peer = Callable[[Lists, float], Callable[[], object]]


def _beside_slow(row: Row, peer: Peer, name: str, support: float) -> Row:
    """Time a peer in a process that is ended when patience runs out."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_time_peer, args=(peer, name, support, theirs))
    child.start()
    theirs.close()
    child.join()
    if child.exitcode not in (0, -signal.SIGKILL):
        raise ChildProcessError(f"{peer.__name__} failed on {name}")
    cost = ours.recv() if child.exitcode == 0 else None
    label = peer.__name__.split("_")[1]
    return row._replace(peer=label if cost else f"{label}, stopped unfinished", peer_cost=cost or Cost(PATIENCE))


def _time_peer(peer: Peer, name: str, support: float, pipe) -> None:
    work = peer(real_lists(name), support)
    os.setpgrp()  # seq2pat mines in a process of its own, which must end too
    timer = threading.Timer(PATIENCE, os.killpg, (os.getpid(), signal.SIGKILL))
    timer.daemon = True
    timer.start()
    pipe.send(call(work, runs=1))


def _prefixspan(lists: Lists, support: float) -> Callable[[], object]:
    return lambda: PrefixSpan(lists).frequent(math.ceil(support * len(lists)))


def _seq2pat(lists: Lists, support: float) -> Callable[[], object]:
    miner = Seq2Pat(lists, max_span=None)
    return lambda: miner.get_patterns(math.ceil(support * len(lists)))


def _mlxtend(lists: Lists, support: float) -> Callable[[], pd.DataFrame]:
    matrix = Sessions.from_lists(lists).matrix(binary=True)
    baskets = pd.DataFrame(matrix[:, matrix.sum(axis=0) >= support * len(lists)].astype(bool).toarray())
    return lambda: fpgrowth(baskets, support)


def _mlxtend_rules(lists: Lists, support: float) -> Callable[[], object]:
    frequent = _mlxtend(lists, support)
    return lambda: association_rules(frequent(), min_threshold=0.5)
