"""Stores of format 1: the released sample, and manifests rearranged as that release would have written them."""

import gzip
import json
import shutil
import signal
import zlib
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

import trodden
from tests.lines import line
from tests.store.kills import add_killed
from tests.store.same import assert_same
from trodden.store import parts
from trodden.store.manifest import FORMAT_VERSION

RELEASED = Path(__file__).parents[1] / "released" / "1"


@pytest.fixture
def old(store):
    return shutil.copytree(RELEASED / "store", store)


@pytest.fixture
def lines():
    return gzip.decompress((RELEASED / "access.log.gz").read_bytes()).decode().splitlines(keepends=True)


def manifest(store):
    return json.loads((store / "trodden-store.json").read_text())


def contents(store):
    return {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}


def test_reading_changes_nothing(old):
    before = contents(old)
    trodden.read(old)
    assert contents(old) == before


def test_the_log_again_replaces_the_old_rows_whatever_their_pages_are_called(old, lines, write):
    log = write("access.log", [text.replace(" /shop", " /store") for text in lines])
    assert trodden.add(old, log).lines_added == 0
    assert manifest(old)["version"] == FORMAT_VERSION
    assert_same(trodden.read(old), trodden.read(log))


def test_a_stretch_is_known_although_its_clients_are_now_told_another_way(old, lines, write):
    assert (
        trodden.add(old, write("access.log", ["10.0.0.1 " + text.split(" ", 1)[1] for text in lines[200:]])).lines_added
        == 0
    )


def test_a_file_is_known_although_it_is_now_read_as_another_format(old, lines, write):
    times = [datetime.strptime(text.split()[3], "[%d/%b/%Y:%H:%M:%S") for text in lines]
    events = [json.dumps({"timestamp": str(time), "user_id": "ann", "page": "/other"}) + "\n" for time in times]
    assert trodden.add(old, write("events.jsonl", events)).lines_added == 0


def test_another_servers_lines_of_the_same_seconds_replace_nothing(old, lines, write):
    elsewhere = ["10.0.0.1 " + text.split(" ", 1)[1].replace(" HTTP/", "x HTTP/") for text in lines]
    assert trodden.add(old, write("other.log", elsewhere)).lines_added == len(lines)


def test_overlapping_pieces_count_once(old, lines, write):
    later = [text.replace("03/Mar", "04/Mar") for text in lines[-50:]]
    pieces = lines[600:] + later, lines[100:200] + lines[201:400], lines[:150], lines[::2], lines + later
    assert [trodden.add(old, write("access.log", piece)).lines_added for piece in pieces] == [50, 0, 0, 0, 0]


def test_a_new_line_that_looks_like_the_last_old_one_does_not_replace_it(old, lines, write):
    twin = lines[-1].replace(" HTTP/", "x HTTP/")
    assert trodden.add(old, write("next.log", [twin, *(line(n, "/") for n in range(5))])).lines_added == 6


def test_old_visitors_can_be_forgotten(old, lines):
    client = lines[0].split()[0]
    assert trodden.forget(old, client=client).lines_erased == sum(text.startswith(client + " ") for text in lines)
    assert trodden.add(old, RELEASED / "access.log.gz").lines_added == 0


def test_lines_that_format_1_marked_as_copies_stay_out(old, lines):
    saved = manifest(old)
    (log,) = saved["store"]["logs"]
    saved["store"]["logs"].append(log | {"copied_lines": 400, "copied_rows": 400})
    saved["checksum"] = zlib.crc32(json.dumps(saved["store"], sort_keys=True).encode())
    (old / "trodden-store.json").write_text(json.dumps(saved))
    found = trodden.read(old)
    assert (
        found.account.lines
        == 2 * len(lines) - 400
        == found.summary()["page_views"] + sum(found.account.dropped.values())
    )


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_during_migration_leaves_either_format_whole(store, lines, write):
    log, versions = write("access.log", [*lines[300:], lines[-1].replace("03/Mar", "04/Mar")]), set()
    for operations in range(2, 200, 6):
        shutil.rmtree(store, ignore_errors=True)
        was_killed = add_killed(operations, shutil.copytree(RELEASED / "store", store), log)
        versions.add(version := manifest(store)["version"])
        assert trodden.read(store).account.lines == len(lines) + (version > 1)
        assert trodden.add(store, log).lines == len(lines) + 1
        if not was_killed:
            break
    assert versions == {1, FORMAT_VERSION}


def test_parts_survive_new_columns_and_new_kinds(log_lines, write, store, monkeypatch):
    trodden.add(store, write("1.log", log_lines[:50]))
    held = trodden.store.manifest.Store.open(store).parts
    before = parts.scan(held).collect()
    kinds = pl.Enum(["a new kind", *reversed(before["kind"].dtype.categories)])
    monkeypatch.setattr(parts, "_SCHEMA", parts._SCHEMA | {"kind": kinds, "weather": pl.Categorical()})
    after = parts.scan(held).collect()
    assert (after["kind"].dtype, after["kind"].to_list()) == (kinds, before["kind"].to_list())
    assert after["weather"].null_count() == 50


def test_tables_with_different_columns_share_a_store(write, store):
    trodden.add(store, write("1.csv", ["timestamp,user_id,page,plan\n", "2025-03-10 12:00:00,ann,/a,gold\n"]))
    trodden.add(store, write("2.csv", ["timestamp,user_id,page,team\n", "2025-03-10 13:00:00,bob,/b,red\n"]))
    assert trodden.read(store).views.select("plan", "team").rows() == [("gold", None), (None, "red")]
