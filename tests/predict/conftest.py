import numpy as np
import pytest

from trodden import NextPage, Sessions
from trodden.simulate import simulate


@pytest.fixture(scope="session")
def corridors():
    """Everyone passes the hall. Those from /a go on to /x, and those from /b, who are fewer, to /y. Then all leave."""
    rng = np.random.default_rng(0)
    ways = [["/a", "/hall", "/x"], ["/b", "/hall", "/y"]]
    return Sessions.from_lists([ways[int(rng.random() < 0.4)] for _ in range(700)])


@pytest.fixture(scope="session")
def shop():
    return simulate(visits=3_000).sessions


@pytest.fixture(scope="session")
def shop_model(shop):
    return NextPage(max_examples=6_000).fit(shop[:2_400])
