import json
import signal
import socket
import subprocess
import sys
import threading

import httpx
import pytest
import uvicorn

from trodden.listening import listen
from trodden.predict.service import create_app


@pytest.fixture(scope="module")
def client(shop_model):
    server = uvicorn.Server(uvicorn.Config(create_app(shop_model), log_config=None))
    with listen("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
            yield client
        server.should_exit = True
        thread.join()


@pytest.mark.parametrize("pages", [[], ["/", "/shop"], ["/never/seen?x=<b>&y=\0"]])
def test_next_answers_as_the_library_does(client, shop_model, pages):
    answer = client.get("/next", params={"page": pages, "top": 5})
    assert answer.json() == shop_model.predict_one(pages, 5).summary()
    assert len(answer.json()["next"]) == 5


def test_health_and_openapi(client, shop_model):
    assert client.get("/health").json() == {"status": "ok", "method": "network", "pages": len(shop_model.pages_)}
    described = client.get("/openapi.json").json()["paths"]["/next"]["get"]
    assert [each["name"] for each in described["parameters"]] == ["page", "top"]


@pytest.mark.parametrize(
    ("query", "status", "named"),
    [
        ("top=0", 422, "top"),
        ("top=41", 422, "top"),
        ("top=many", 422, "top"),
        ("page=", 422, "page"),
        ("pages=/", 422, "pages"),
        ("page=/&" * 101, 422, "at most 100"),
        ("page=/" + "a" * 2_000, 422, "at most 2000"),
        ("page=/" + "a" * 40_000, 414, "longer than 32,000"),
    ],
    ids=lambda each: str(each)[:12],
)
def test_bad_requests_are_told_why(client, query, status, named):
    answer = client.get(f"/next?{query}")
    assert answer.status_code == status
    assert named in answer.text


def test_other_methods_and_paths_are_refused(client):
    assert client.post("/next", content=b"x" * 100_000).status_code == 405
    assert client.get("/docs").status_code == 404


def test_the_command_serves_on_loopback_until_interrupted(shop_model, tmp_path):
    shop_model.save(tmp_path / "model.npz")
    command = [sys.executable, "-m", "trodden", "serve", tmp_path / "model.npz", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]
            assert url.startswith("http://127.0.0.1:")
            answer = httpx.get(f"{url}/next?page=/", timeout=30, trust_env=False)
            assert answer.json() == shop_model.predict_one(["/"]).summary()
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()


def test_a_port_in_use_is_named(run, shop_model):
    shop_model.save("model.npz")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run("serve", "model.npz", "--port", taken.getsockname()[1])
    assert done.returncode == 2
    assert "With --port 0, any free port is taken" in done.stderr
