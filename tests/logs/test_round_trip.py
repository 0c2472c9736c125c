"""Simulated visits, written in every format, come back the same; damage costs only the damaged lines."""

import random
from functools import cache

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import trodden
from tests.logs.writers import EVENT_WRITERS, SITE, WRITERS, write, written
from trodden.logs import scanning
from trodden.logs.coded import plain
from trodden.logs.formats import FORMATS
from trodden.logs.layout import is_splittable
from trodden.logs.text_format import TextFormat
from trodden.simulate import simulate

EVERY = WRITERS | EVENT_WRITERS
JUNK = ['"', "\\", " ", "\t", "\0", "é", "\r", "[", "{", "}", ",", ":", "-", "#", '\\"', "\\x", "\\ud800", "9" * 30]


@cache
def traffic(seed):
    return simulate(40, days=2, random_state=seed).requests()


def visits(sessions):
    views = sessions.views.select("session", pl.col("time").dt.truncate("1s"), pl.col("page").cast(pl.String))
    return sorted(part.drop("session").rows() for part in views.partition_by("session"))


def damaged(line, following, rng):
    place = rng.randrange(len(line))
    return rng.choice(
        [
            line[:place],
            line[place:],
            line[:place] + following,
            line[:place] + rng.choice(JUNK) + line[place:],
            line[:place] + line[place + rng.randrange(1, 9) :],
            "".join(rng.choices(JUNK, k=9)),
        ]
    )


@pytest.mark.parametrize("name", WRITERS)
def test_every_field_comes_back(name, parse):
    writer, requests = WRITERS[name], traffic(0)
    batch = parse(writer.header + "\n".join(written(requests, writer)), format=writer.format)
    found = batch.requests
    assert batch.format == (writer.detected or name)
    assert (batch.kind, batch.folds_case) == ("proxy" if "Squid" in name else "server", name == "IIS W3C")
    assert found["time"].to_list() == requests["time"].to_list()
    assert found["target"].str.replace(f"^https?://{SITE}(:443)?", "").to_list() == requests["url"].to_list()
    assert found["method"].to_list() == requests["method"].to_list()
    assert found["status"].to_list() == requests["status"].to_list()
    client = found["forwarded_for"].str.strip_suffix(", 10.0.0.8") if name == "nginx main" else found["client"]
    assert client.str.strip_suffix(":41200").to_list() == requests["address"].to_list()
    if "{bytes}" in writer.template:
        assert found["bytes"].to_list() == requests["bytes"].to_list()
    if any(unit in writer.template for unit in ("{seconds}", "{millis}", "{micros}", "{nanos}", "{padded_millis}")):
        assert found["seconds"].to_list() == pytest.approx(requests["seconds"].to_list(), abs=1e-3)
    if "{referrer}" in writer.template:
        assert found["referrer"].to_list() == requests["referrer"].fill_null("-").to_list()
    if "agent}" in writer.template:
        plus = " " if name == "IIS W3C" else "+"
        assert found["agent"].to_list() == requests["agent"].str.replace_all("+", plus, literal=True).to_list()
    else:
        assert found["agent"].count() == 0


@pytest.mark.parametrize("name", EVERY)
@settings(max_examples=1, phases=[Phase.generate])
@given(seed=st.integers(1, 1000))
def test_the_same_visits_come_back(name, seed, tmp_path_factory):
    simulation, writer = simulate(30, days=2, random_state=seed), EVERY[name]
    requests = simulation.requests()
    if "Squid" in name or "agent}" not in writer.template:  # nothing tells these formats' robots from people
        requests = requests.filter(~pl.col("truth").str.starts_with("robot"))
    if name in EVENT_WRITERS:
        requests = requests.filter(pl.col("truth").is_in(["view", "reload", "asset"]))
    log = write(tmp_path_factory.mktemp("trip") / "log", written(requests, writer), writer.header)
    found = visits(trodden.read(log, format=writer.format))
    if "Squid" in name:
        found = [[(time, page.removeprefix("example.com")) for time, page in visit] for visit in found]
    assert found == visits(simulation.sessions)


@pytest.mark.parametrize("name", EVERY)
@settings(max_examples=2, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6))
def test_damage_changes_no_other_line(name, seed, parse):
    rng, writer = random.Random(seed), EVERY[name]
    lines = written(traffic(1), writer).to_list()
    clean = parse(writer.header + "\n".join(lines) + "\n", format=writer.format)
    hit = rng.sample(range(len(lines) - 1), 40)
    for number in hit:
        lines[number] = damaged(lines[number], lines[number + 1], rng)
    batch = parse(writer.header + "\n".join(lines) + "\n", format=writer.format)

    spared = ~pl.col("line").is_in([number + writer.header.count("\n") for number in hit])
    assert batch.lines == clean.lines
    assert_frame_equal(batch.requests.filter(spared), clean.requests.filter(spared))


@pytest.mark.parametrize(
    "layout",
    [each for each in FORMATS if isinstance(each, TextFormat) and is_splittable(each.tokens)],
    ids=lambda each: each.name,
)
def test_splitting_agrees_with_matching(layout):
    rng = random.Random(0)
    lines = [line for writer in WRITERS.values() for line in written(traffic(0).head(20), writer)]
    text = pl.Series("text", lines + [damaged(line, line, rng) for line in lines * 5]).str.replace_all("\0", "")
    split = layout.split("\n".join([*text, ""]).encode())
    matched = layout.match(text.to_frame().with_row_index("line"), keep_all=True)
    assert layout.matches(text).filter(split.fits).all()
    for role, column in split.texts.items():
        assert plain(column).filter(split.fits).to_list() == matched[role].filter(split.fits).to_list()


def test_splitting_takes_plain_lines_whole(monkeypatch):
    monkeypatch.setattr(scanning, "_USUAL_LINES", 7)
    layout = next(each for each in FORMATS if each.name == "Combined")
    targets = [f"/{'a' * (number % 19)}{number % 9_001}" for number in range(30_000)]
    lines = [f'::1 - - [10/Oct/2025:13:55:36 +0200] "GET {each} HTTP/1.1" 200 5 "-" "é"' for each in targets]
    split = layout.split("\r\n".join(lines).encode())
    assert split.fits.all()
    assert plain(split.texts["request"]).to_list() == [f"GET {each} HTTP/1.1" for each in targets]
    assert split.texts["agent"].values.to_list() == ["é"]
    assert split.lines(pl.Series([0, 1, 9, 29_999]))["text"].to_list() == [*lines[:2], lines[9], lines[-1]]


def test_formats_mix_in_one_file(parse, small_chunks):
    names = ["Combined", "Caddy", "IIS W3C", "ALB", "Combined in syslog", "Common", "nginx main", "nginx JSON"]
    requests = traffic(0).head(30)
    text = "".join(WRITERS[name].header + "\n".join(written(requests, WRITERS[name])) + "\n" for name in names)
    batch = parse(text)
    assert batch.requests["time"].to_list() == requests["time"].to_list() * len(names)
    assert batch.requests["forwarded_for"].str.ends_with("10.0.0.8").sum() == 30


@pytest.mark.parametrize("name", EVERY)
def test_chunks_change_nothing(name, parse, request):
    writer = EVERY[name]
    text = writer.header + "\n".join(written(traffic(0).head(40), writer))
    whole = parse(text, format=writer.format)
    request.getfixturevalue("small_chunks")
    assert_frame_equal(parse(text, format=writer.format).requests, whole.requests)
