"""The units, the nginx block and the cron line of docs/server.md, run as they are written but for paths and ports."""

import re
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from tests.lines import START, walk
from tests.report.pages import eventually, figure

PAGE = (Path(__file__).parents[2] / "docs/server.md").read_text("utf-8")
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    access_log site.log;
    server { listen 127.0.0.1:%d; %s }
}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def blocks(tmp_path):
    """Each block by the name of its file, or else its language."""
    (launcher := tmp_path / "trodden").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m trodden "$@"\n')
    launcher.chmod(0o755)
    text = PAGE.replace("/opt/trodden/bin/trodden", str(launcher)).replace("8350", str(free_port()))
    text = re.sub(r"/var/(lib/trodden|log/nginx)", str(tmp_path), text)
    found = re.findall(r"^```(\w+)\n(?:# /etc/\S*/(\S+)\n)?(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return {name or language: code for language, name, code in found}


def command_of(unit):
    return shlex.split(re.search(r"^ExecStart=(.*)", unit, re.MULTILINE)[1])


@contextmanager
def running(command, folder):
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_systemd_takes_the_units(blocks, program, tmp_path):
    units = [name for name in blocks if name.endswith((".service", ".timer"))]
    for name in units:
        (tmp_path / name).write_text(blocks[name])
    done = subprocess.run([program("systemd-analyze"), "verify", *units], cwd=tmp_path, capture_output=True, text=True)
    assert (len(units), done.returncode, done.stderr) == (3, 0, "")


def test_the_jobs_keep_a_dashboard_behind_nginx_and_write_mondays_mail(blocks, program, tmp_path, owner_of):
    def log_days(name, days_ago):
        now = (datetime.now(UTC) - START).total_seconds()
        visits = (walk(["/", "/a"], f"10.0.{day}.1", now - day * 86_400 - 100, assets=True) for day in days_ago)
        (tmp_path / name).write_text("".join(line for visit in visits for line in visit))
        subprocess.run(command_of(blocks["trodden-add.service"]), cwd=tmp_path, check=True)

    def opened():
        with suppress(OSError, httpx.HTTPError):
            return owner_of(f"http://127.0.0.1:{port}/stats/?token={(tmp_path / 'token').read_text().strip()}")

    log_days("access.log.1", range(28, 3, -1))
    (tmp_path / "nginx.conf").write_text(NGINX % (port := free_port(), blocks["nginx"]))
    nginx = [program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]
    with running(command_of(blocks["trodden-explore.service"]), tmp_path) as explore, running(nginx, tmp_path):
        owner = eventually(opened)
        page = owner.get("./").text
        assert figure(page, "visits") == "25"
        assert [cookie.path for cookie in owner.cookies.jar] == ["/stats"]
        assert not re.findall(r'(?:href|action)="/', page)
        assert owner.get("pages.csv?screen=pages").text.count("\n") == 3
        assert httpx.get(owner.base_url, trust_env=False).status_code == 403
        log_days("access.log", range(3, 0, -1))
        eventually(lambda: figure(owner.get("./").text, "visits") == "28")
    assert f"SuccessExitStatus={explore.returncode}\n" in blocks["trodden-explore.service"]
    assert (tmp_path / "site.log").read_text() == ""

    job = blocks["trodden"].splitlines()[-1].split(maxsplit=6)[-1]
    mail = subprocess.run(job, shell=True, capture_output=True, text=True, check=True).stdout
    assert re.search(r"Visits +[67] ", mail)
    assert (tmp_path / "weekly/report.html").exists()
