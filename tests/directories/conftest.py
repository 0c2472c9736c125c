import pytest

import trodden
from tests.directories.world import World
from trodden.directories import Directories


@pytest.fixture(scope="session")
def proxy(tmp_path_factory):
    """A folder with `squid.log` and `directory.csv`, and each session's planted community."""
    folder, world = tmp_path_factory.mktemp("proxy"), World()
    world.write_table(folder / "directory.csv")
    return folder, world.write_log(folder / "squid.log", lines=24_000)


@pytest.fixture(scope="session")
def proxy_sessions(proxy):
    return trodden.read(proxy[0] / "squid.log")


@pytest.fixture(scope="session")
def proxy_model(proxy, proxy_sessions):
    return Directories(proxy[0] / "directory.csv").fit(proxy_sessions)
