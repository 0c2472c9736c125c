import json

import pytest

import trodden
from tests.ingest.browsing import address, browse, lines_of
from tests.ingest.test_site_model import thumbnails
from tests.ingest.test_weighing import singles
from tests.lines import line


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    lines = [*lines_of(browse(show=thumbnails)), *singles(), line(0, "/", agent="curl/8.5")]
    (path := tmp_path_factory.mktemp("explain") / "access.log").write_text("".join(lines))
    return path


def thumbnail(log):
    return next(word for word in log.read_text().split() if word.startswith("/media/"))


def test_a_url_is_explained_by_its_family(log):
    (found,) = trodden.explain(log, page=thumbnail(log)).findings
    assert found.verdict == "a part of a page"
    assert "/media/*" in found.evidence[0]
    assert trodden.explain(log, page="https://www.example.org/about/?utm_source=x").findings[0][:2] == (
        "/about",
        "a page",
    )
    assert "--as-page" in str(trodden.explain(log, page=thumbnail(log), as_page="/media/*"))
    assert "No browser asked" in str(trodden.explain(log, page="/absent"))


@pytest.mark.parametrize(
    ("client", "verdict", "sign"),
    [
        (address(1), "a person", "loads the parts"),
        (address(1, 242), "a bot (Swarm with one browser)", "loads none of the parts"),
        ("192.0.2.1", "a bot (curl)", "user agent"),
    ],
)
def test_a_visitor_is_explained_from_a_log_or_a_store(log, tmp_path, client, verdict, sign):
    explanation = trodden.explain(log, client=client)
    assert [each.verdict for each in explanation.findings] == [verdict]
    assert sign in str(explanation)
    trodden.add(tmp_path / "store", log)
    assert trodden.explain(tmp_path / "store", client=client) == explanation


def test_the_overview_names_what_was_learnt(log):
    subjects = [each["subject"] for each in json.loads(json.dumps(trodden.explain(log).summary()))["findings"]]
    assert subjects == ["The site", "/media/*", "Swarm with one browser"]


@pytest.mark.parametrize("client", ["203.0.113.9", "192.0.2.0/24", " "])
def test_an_unknown_client_is_refused(log, client):
    with pytest.raises(trodden.TroddenError, match="address"):
        trodden.explain(log, client=client)
