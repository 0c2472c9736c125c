import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import trodden
from tests.lines import line, walk

TRODDEN = [sys.executable, "-m", "trodden"]


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "access.log").write_text(
        "".join([*walk(["/", "/st%C3%A4dte", "/b?x=1"]), line(9, "/", "192.0.2.9")])
    )
    return path


@pytest.mark.parametrize(("arguments", "unwanted"), [(["--help"], "polars"), (["sessions", "access.log"], "numba")])
def test_light_commands_import_no_heavy_library(log, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "trodden", *arguments]
    imports = subprocess.run(command, cwd=log.parent, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports
    assert unwanted not in imports


def test_version(run):
    assert run("--version").stdout == f"trodden {trodden.__version__}\n"


def test_every_public_name_loads():
    assert all(callable(getattr(trodden, name)) for name in trodden.__all__)


def test_settings_apply_to_logs_saved_sessions_and_stores_and_yield_to_the_command_line(run, log):
    settings = 'exclude-client = "192.0.2.9"\nkeep_param = ["x"]\nsince = 2025-03-10\n[sessions]\njson = true\n'
    Path("trodden.toml").write_text(settings)
    assert run("add", "store", log).returncode == 0
    for source, output in ((log, "views.parquet"), ("views.parquet", "again.parquet"), ("store", "views.parquet")):
        assert json.loads(run("sessions", source, "-o", output).stdout)["dropped"]["excluded_client"] == 1
    assert "/b?x=1" in trodden.read("views.parquet").pages
    assert json.loads(run("sessions", log, "--since", "2026-01-01").stdout)["sessions"] == 0


@pytest.mark.parametrize(("settings", "cause"), [("sinse = 1", "no option --sinse"), ("since = ", "cannot be read")])
def test_mistaken_settings_are_named(run, log, settings, cause):
    Path("site.toml").write_text(settings)
    done = run("--config", "site.toml", "sessions", log)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_an_input_is_never_replaced_by_the_output(run):
    Path("events.csv").write_text(events := "user,time,page\nu,2025-03-10 12:00,/a\n")
    assert run("sessions", "events.csv", "-o", "events.csv").returncode == 2
    assert Path("events.csv").read_text() == events


def test_any_page_prints_on_a_plain_terminal(log):
    plain = os.environ | {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "FORCE_COLOR": "1",
        "NO_COLOR": "1",
    }
    printed = subprocess.run([*TRODDEN, "stats", log], env=plain, capture_output=True, check=True).stdout
    assert rb"/st\xe4dte" in printed
    assert b"\x1b[3" not in printed


@pytest.mark.parametrize("style", [[], ["--json"]])
def test_a_closed_pipe_ends_quietly(log, style):
    with subprocess.Popen([*TRODDEN, "sessions", log, *style], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert child.stderr.read() == b""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_quietly_and_leaves_no_file(log, number):
    command = [*TRODDEN, "sessions", "-", "-o", "views.csv"]
    with subprocess.Popen(command, cwd=log.parent, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdin.write(log.read_bytes() * 2000)  # more than a pipe holds, so the child is reading by now
        child.stdin.flush()
        child.send_signal(number)
        assert (child.communicate()[1], child.returncode) == (b"", 128 + number)
    assert list(log.parent.iterdir()) == [log]
