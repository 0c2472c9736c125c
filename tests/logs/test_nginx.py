"""A real nginx on loopback is browsed, and its logs give those visits back."""

import http.client
import socket
import subprocess
import time

import pytest

import trodden
from tests.lines import BROWSER

PHONE = 'Mozilla/5.0 (iPhone; CPU iPhone OS 18_5 like Mac OS X) "quoted" \\ Safari/604.1'
VISITS = {BROWSER: ["/", "/docs", "/docs/café"], PHONE: ["/shop", '/shop/5"disk', "/"]}
CUSTOM = """log_format custom '$time_iso8601|$remote_addr|$status|$request_time|'
    '$request_method "$host$request_uri" "$http_user_agent" "$http_referer"';"""
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {}
http {
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
    log_format main '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
        '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
    log_format json escape=json '{"time":"$time_iso8601","remote_addr":"$remote_addr","request":"$request",'
        '"status":$status,"http_referer":"$http_referer","http_user_agent":"$http_user_agent"}';
    CUSTOM
    access_log combined.log combined; access_log main.log main; access_log json.log json; access_log custom.log custom;
    server {
        listen 127.0.0.1:PORT;
        location / { return 200 "ok"; }
        location /gone { return 404; }
    }
}
"""


def send(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
        connection.sendall(request)
        response = http.client.HTTPResponse(connection)
        response.begin()
        response.read()


def get(port, page, agent):
    send(port, f"GET {page} HTTP/1.1\r\nHost: example.org\r\nUser-Agent: {agent}\r\nConnection: close\r\n\r\n".encode())


@pytest.fixture(scope="module")
def logs(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nginx.conf").write_text(CONFIG.replace("PORT", str(port)).replace("CUSTOM", CUSTOM))
    server = subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
    try:
        while not (folder / "nginx.pid").exists():  # written once it listens
            assert server.poll() is None, (folder / "error.log").read_text()
            time.sleep(0.01)
        for pages in zip(*VISITS.values(), strict=True):
            for agent, page in zip(VISITS, pages, strict=True):
                get(port, page, agent)
                get(port, "/site.css", agent)
        get(port, "/gone", BROWSER)
        get(port, "/docs", "Googlebot/2.1")
        send(port, b"\x16\x03\x01\x02\x00\r\n\r\n")
    finally:
        server.terminate()
        server.wait(10)
    return folder


@pytest.mark.parametrize("name", ["combined", "main", "json", "custom"])
def test_visits_come_back(logs, name):
    sessions = trodden.read(logs / f"{name}.log", format=CUSTOM if name == "custom" else None)
    summary = sessions.summary()
    assert sorted(sessions.to_lists()) == sorted(VISITS.values())
    assert (summary["lines"], summary["dropped"]["unreadable"]) == (15, 0)
