"""Community directories. No other tool makes them, so the peer is scikit-learn's NMF for the PLSA step alone."""

import warnings
from functools import cache

from benchmarks import harness
from benchmarks.harness import Row, call, made, real
from tests.directories.world import World
from trodden.directories import Directories, factors, menus
from trodden.directories.placement import Placement
from trodden.simulate import simulate

FACTORS = 16


@cache
def world(scale):
    return World(categories=77_000 * scale, listings=270_000 * scale, communities=8)


def inputs(scale):
    log = made(f"squid-{scale}.log", lambda path: world(scale).write_log(path, lines=100_000 * scale))
    return log, made(f"directory-{scale}.rdf.u8", lambda path: world(scale).write_rdf(path))


def nmf(sets):
    from sklearn.decomposition import NMF

    model = NMF(FACTORS, beta_loss="kullback-leibler", solver="mu", max_iter=factors.FIT_ROUNDS, tol=0, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        model.fit(sets)


def run():
    for visits in (5_000, 50_000, 500_000):
        sessions = simulate(visits=visits, pages=visits // 25).sessions
        yield Row("menus", f"{visits:,} visits", call(lambda sessions=sessions: menus(sessions)))

    sessions = simulate(visits=20_000, pages=2_000).sessions
    sets, model = Placement.of(sessions, None).themes(seed=0).telling_sets, Directories()
    ours, theirs = call(lambda: factors.plsa(sets, FACTORS, seed=0)), call(lambda: nmf(sets), runs=2)
    yield Row(f"PLSA, {FACTORS} factors", "20,000 visits", ours, "scikit-learn NMF, as many rounds", theirs)
    yield Row("Directories.fit", "20,000 visits", call(lambda: model.fit(sessions), runs=1))
    yield Row("Directories.predict", "20,000 visits", call(lambda: model.predict(sessions)))

    for scale in (1, 10):
        log, directory = inputs(scale)
        given = f"{100_000 * scale:,} Squid lines, RDF of {270_000 * scale:,} listings in {77_000 * scale:,} categories"
        cost = harness.trodden("directories", log, "--directory", directory, "-o", harness.INPUTS / "communities")
        yield Row("trodden directories", given, cost)

    [webtrack], [listed] = real("sessions/webtrack.csv.gz"), real("directory/sites-to-odp.txt.gz")
    cost = harness.trodden("directories", webtrack, "--directory", listed)
    yield Row("trodden directories", "webtrack", cost)
    yield Row("trodden directories", "NASA logs", harness.trodden("directories", *real("logs/nasa-*")))
