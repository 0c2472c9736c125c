import pytest

from trodden.simulate import simulate


@pytest.fixture(scope="session")
def log_lines(tmp_path_factory):
    """Three days of a simulated site, robots and all."""
    path = tmp_path_factory.mktemp("simulated") / "access.log"
    simulate(visits=400, days=3, random_state=1).write_log(path)
    return path.read_text().splitlines(keepends=True)


@pytest.fixture
def write(tmp_path):
    def write(name, lines):
        (tmp_path / name).write_text("".join(lines))
        return tmp_path / name

    return write


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"
