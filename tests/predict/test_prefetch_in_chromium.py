"""The generated files in a real browser, against a server on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

import trodden
from tests.lines import walk
from tests.predict.entries import entries
from trodden.predict import prefetch

LINKS = '<a href="/orders-help/">Help</a> <a href="/account/sign-out">Sign out</a>'
SCRIPT = '<script src="/prefetch.js" defer nonce="n" data-log-views></script>'
NO_RULES = "<script nonce='n'>HTMLScriptElement.supports = () => false</script>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """From /account/, most people sign out, and the rest read the help."""
    folder = tmp_path_factory.mktemp("site")
    ways = [["/account/", "/account/sign-out"]] * 3 + [["/account/", "/orders-help/"]] * 2 + [["/?p=7", "/caf%C3%A9"]]
    lines = [each for n, pages in enumerate(ways * 10) for each in walk(pages, f"192.0.2.{n + 1}", 100 * n)]
    (folder / "access.log").write_text(
        "".join(entries(["/account/", "/account/sign-out", "/orders-help/", "/?p=7", "/caf%C3%A9"]) + lines)
    )
    prefetch(trodden.read(folder / "access.log")).write(folder)
    return folder


@pytest.fixture
def site(folder):
    class Site(BaseHTTPRequestHandler):
        head, seen = SCRIPT, []

        def do_GET(self):
            is_script = self.path == "/prefetch.js"
            body = (folder / "prefetch.js").read_bytes() if is_script else f"<!doctype html>{self.head}{LINKS}".encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/javascript" if is_script else "text/html")
            self.send_header("Content-Security-Policy", "script-src 'nonce-n'")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
            if not is_script and self.path != "/favicon.ico":
                self.seen.append((self.path, self.headers["Sec-Purpose"]))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        Site.url = f"http://127.0.0.1:{server.server_port}"
        yield Site
        server.shutdown()


@pytest.fixture(scope="module")
def page(program, tmp_path_factory):
    loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    path, profile = program("chromium"), tmp_path_factory.mktemp("profile")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch_persistent_context(
            profile, executable_path=path, args=[loopback_only]
        ).new_page()


def settled(site, page, requests):
    """What the server has seen a moment after that many requests."""
    deadline = time.monotonic() + 20
    while len(site.seen) < requests and time.monotonic() < deadline:
        page.wait_for_timeout(50)
    page.wait_for_timeout(400)
    return site.seen


@pytest.mark.parametrize("way", ["script", "fallback", "inline rules"])
def test_the_predicted_page_is_prefetched_and_never_the_sign_out_link(site, page, folder, way):
    rules = json.dumps(json.loads((folder / "rules.json").read_text())["/account/"])
    inline = f'<script type="speculationrules" nonce="n">{rules}</script>'
    site.head = {"script": SCRIPT, "fallback": NO_RULES + SCRIPT, "inline rules": inline}[way]
    page.goto(site.url + "/account/")
    page.get_by_text("Sign out").hover()
    assert settled(site, page, 2) == [("/account/", None), ("/orders-help/", "prefetch")]
    assert page.locator("link[rel=prefetch]").count() == (way == "fallback")


@pytest.mark.parametrize("logs_views", [False, True])
def test_the_click_is_served_from_the_prefetch(site, page, logs_views):
    site.head = SCRIPT if logs_views else SCRIPT.replace("data-log-views", "")
    page.goto(site.url + "/account/")
    settled(site, page, 2)
    page.get_by_text("Help").click()
    page.wait_for_url("**/orders-help/")
    assert page.evaluate("performance.getEntriesByType('navigation')[0].deliveryType") == "navigational-prefetch"
    assert settled(site, page, 2 + logs_views)[2:] == [("/orders-help/", None)] * logs_views


def test_a_query_that_selects_content_selects_the_rules(site, page):
    page.goto(site.url + "/?p=8")
    page.goto(site.url + "/?utm_source=mail&p=7")
    assert [path for path, _ in settled(site, page, 3)] == ["/?p=8", "/?utm_source=mail&p=7", "/caf%C3%A9"]
