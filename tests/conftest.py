import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of other people's logs and sessions, which is not part of the project."""
    folder = Path(os.environ.get("TRODDEN_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the real data sets are not here; set TRODDEN_DATA")
    return folder


@pytest.fixture(scope="session")
def program():
    """Find a program such as nginx or chromium. Without it a test skips, or fails in CI."""

    def find(name):
        path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
        if not path:
            (pytest.fail if os.environ.get("TRODDEN_REQUIRE_PROGRAMS") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, in an empty folder. Gives `returncode`, `stdout` and `stderr`."""
    from trodden.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["trodden", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def read_lines(tmp_path):
    """Read log lines as a file, and check that every line is accounted for."""
    import trodden

    def read(lines, **options):
        (path := tmp_path / "lines.log").write_text("".join(lines), encoding="utf-8")
        sessions = trodden.read(path, **options)
        summary = sessions.summary()
        assert summary["lines"] == len(lines) == summary["page_views"] + sum(summary["dropped"].values())
        assert bool(summary["dropped"].get("outside_period")) <= bool({"since", "until"} & options.keys())
        return sessions

    return read
