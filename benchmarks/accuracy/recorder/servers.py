"""Run nginx and the programs behind it on loopback."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    include /etc/nginx/mime.types;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    scgi_temp_path scgi; uwsgi_temp_path uwsgi;
    proxy_cache_path cache keys_zone=front:1m;
    gzip on;
    gzip_types text/css application/javascript application/json;
    log_format timed '$msec $remote_user "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent"';
    access_log off;
    server {
        listen 127.0.0.1:%(outside)d;
        default_type text/html;
        location = /results { return 200 '<h1>Results</h1><a href="$arg_link">A result</a>'; }
        location / { return 404; }
    }
    server {
        listen 127.0.0.1:%(origin)d;
        access_log timed.log timed;
        %(site)s
    }
    %(front)s
}
"""
_FRONT = """
server {
    listen 127.0.0.1:%(port)d;
    proxy_http_version 1.1;
    proxy_set_header Host $http_host;
    proxy_ignore_headers Cache-Control Expires;
    proxy_cache_valid 200 1d;
    location / { proxy_pass http://127.0.0.1:%(origin)d; }
    location ~ "%(cached)s" { proxy_pass http://127.0.0.1:%(origin)d; proxy_cache front; }
}
"""


class Served(NamedTuple):
    url: str
    search_engine: str
    log: Path
    has_trailing_slashes: bool = False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


@contextmanager
def listening(port: int, *command: object, **options: object) -> Iterator[None]:
    """Run a server for as long as the block lasts, which begins when its port answers."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options) as server:
        try:
            while not _answers(port):
                if server.poll() is not None:
                    raise subprocess.CalledProcessError(server.returncode, command)
                time.sleep(0.2)
            yield
        finally:
            server.terminate()


@contextmanager
def nginx(folder: Path, site: str, port: int, cached: str | None) -> Iterator[Served]:
    """Serve a site's directives. Paths that match `cached` are kept by a proxy in front, which logs nothing."""
    outside, origin = free_port(), free_port() if cached else port
    front = _FRONT % {"port": port, "origin": origin, "cached": cached} if cached else ""
    configuration = _CONFIGURATION % {"outside": outside, "origin": origin, "site": site, "front": front}
    (folder / "nginx.conf").write_text(configuration)
    with listening(port, "nginx", "-p", folder, "-c", "nginx.conf", "-e", "error.log"):
        yield Served(f"http://localhost:{port}", f"http://127.0.0.1:{outside}", folder / "timed.log")


def _answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
