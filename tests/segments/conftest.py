import numpy as np
import polars as pl
import pytest

from trodden import Sessions
from trodden.simulate import simulate


@pytest.fixture(scope="session")
def three_kinds():
    """120 visitors who each keep to one of three folders, with two sessions each, and each session's kind."""
    rng = np.random.default_rng(0)
    kinds = np.repeat([0, 1, 2], [100, 80, 60])
    folders = np.array(["shop", "blog", "help"])[kinds]
    lists = [[f"/{folder}/p{n}" for n in rng.choice(6, rng.integers(3, 6), replace=False)] for folder in folders]
    return Sessions(Sessions.from_lists(lists).views.with_columns(visitor=pl.col("session") // 2)), kinds


@pytest.fixture(scope="session")
def simulation():
    return simulate(1500)
