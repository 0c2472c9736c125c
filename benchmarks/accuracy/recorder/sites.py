"""Build each site from its sources, start what it needs, and give the nginx directives that serve it."""

import getpass
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from jinja2 import Template

from benchmarks.accuracy.recorder import content
from benchmarks.accuracy.recorder.servers import free_port, listening

SOURCES = Path(__file__).parents[1] / "sources"
_ASSETS = r"\.(css|js|png|jpg|ico)$"
_QUIET = os.environ | {"NEXT_TELEMETRY_DISABLED": "1"}


class Site(NamedTuple):
    start: Callable[[Path, int], AbstractContextManager[str]]
    cached: str | None = None
    has_trailing_slashes: bool = False
    people: int = 24


@contextmanager
def _html(folder: Path, port: int, turbo: bool = False) -> Iterator[str]:
    root = folder / "public"
    shutil.copytree(SOURCES / "html", root, ignore=shutil.ignore_patterns("page.html"), dirs_exist_ok=True)
    content.write_pictures(root)
    template = Template((SOURCES / "html/page.html").read_text(), autoescape=True)
    for page in content.pages():
        (place := root / page.path.lstrip("/")).mkdir(parents=True, exist_ok=True)
        (place / "index.html").write_text(template.render(page=page, menu=content.menu(), turbo=turbo))
    if turbo:
        _npm_build("turbo", folder, "public")
        shutil.copy(folder / "node_modules/@hotwired/turbo/dist/turbo.es2017-umd.js", root / "turbo.js")
    yield f"""
        root {root};
        default_type text/html;
        expires -1;
        location / {{ try_files $uri $uri/index.html =404; }}
        location ~ {_ASSETS} {{ expires 7d; }}
        location /reactions/ {{ return 200 '<turbo-frame id="reactions">12 found this useful</turbo-frame>'; }}
        location = /where-we-are {{ return 200 '<link rel="stylesheet" href="/site.css"><p>Up the valley.</p>'; }}
    """


@contextmanager
def _node(folder: Path, port: int, name: str, public: str, command: list[str]) -> Iterator[str]:
    _npm_build(name, folder, public)
    behind = free_port()
    with listening(behind, *command, cwd=folder, env=_QUIET | {"HOST": "127.0.0.1", "PORT": str(behind)}):
        yield f"location / {{ proxy_pass http://127.0.0.1:{behind}; proxy_set_header Host $http_host; }}"


@contextmanager
def _wordpress(folder: Path, port: int) -> Iterator[str]:
    root, database, php = folder / "public", free_port(), free_port()
    for stale in root, folder / "data":
        shutil.rmtree(stale, ignore_errors=True)
    subprocess.run(["cp", "--recursive", "--dereference", "/usr/share/wordpress", root], check=True)
    shutil.copytree(SOURCES / "wordpress", root, dirs_exist_ok=True)
    _write_content(folder, "public")
    storage = "--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"
    subprocess.run(["mariadb-install-db", *storage], check=True, stdout=subprocess.DEVNULL)
    reach = f"--port={database}", "--bind-address=127.0.0.1", f"--socket={folder / 'socket'}", "--skip-grant-tables"
    settings = os.environ | {"DATABASE_PORT": str(database), "SITE_PORT": str(port), "PHP_FCGI_MAX_REQUESTS": "0"}
    with listening(database, "mariadbd", *storage, *reach):
        subprocess.run(["php", "fill.php"], cwd=root, env=settings, check=True)
        with listening(php, "php-cgi", "-b", f"127.0.0.1:{php}", env=settings):
            yield rf"""
                root {root};
                index index.php;
                location / {{ try_files $uri $uri/ /index.php?$args; }}
                location ~ {_ASSETS} {{ expires 7d; }}
                location ~ \.php$ {{ include /etc/nginx/fastcgi.conf; fastcgi_pass 127.0.0.1:{php}; }}
            """


def _write_content(folder: Path, public: str) -> None:
    content.write_pictures(folder / public)
    shutil.copy(SOURCES / "html/site.css", folder)
    (folder / "pages.json").write_text(json.dumps({page.path: page._asdict() for page in content.pages()}))
    (folder / "menu.json").write_text(json.dumps(content.menu()))


def _npm_build(name: str, folder: Path, public: str) -> None:
    if (built := folder / "built").exists():
        return
    shutil.copytree(SOURCES / name, folder, dirs_exist_ok=True)
    _write_content(folder, public)
    subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--no-package-lock"], cwd=folder, check=True)
    subprocess.run(["npm", "run", "build", "--if-present"], cwd=folder, env=_QUIET, check=True)
    built.touch()


_NEXT = ["node", "node_modules/next/dist/bin/next", "start", "--hostname", "127.0.0.1"]
SITES = {
    "static": Site(_html),
    "turbo": Site(partial(_html, turbo=True)),
    "sveltekit": Site(partial(_node, name="sveltekit", public="static", command=["node", "build"])),
    "nextjs": Site(partial(_node, name="nextjs", public="public", command=_NEXT)),
    "cached-pages": Site(_html, cached=r"^/(?!reactions/)[^.]*$", people=20),
    "wordpress": Site(_wordpress, has_trailing_slashes=True),
}
