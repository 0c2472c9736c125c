import gzip
import shutil

import polars as pl
import pytest

import trodden
from tests.lines import walk
from trodden.ingest.files import intake

W3C = "#Version: 1.0\n#Fields: date time c-ip cs-method cs-uri-stem sc-status\n"


@pytest.fixture
def folder(log_lines, tmp_path):
    """Small logs of three formats, with much that must not be joined to them."""
    (folder := tmp_path / "logs").mkdir()
    files = {f"{start:04}.log": "".join(log_lines[start : start + 30]) for start in range(0, 900, 25)}
    files["0100.log"] += "\x16\x03 a handshake\n"
    files["0200.log"] = files["0200.log"].rstrip()
    files["0300.log"] = "\ufeff" + files["0300.log"].replace("\n", "\r\n")
    files["0400.log"] += "\n"
    for n in range(3):
        files[f"iis-{n}.log"] = W3C + f"2025-03-10 12:00:0{n} 192.0.2.9 GET /Docs/{n} 200\n"
        files[f"vhost-{n}.log"] = "".join("example.org:443 " + text for text in walk([f"/{n}"], f"192.0.2.{n}"))
        files[f"events-{n}.csv"] = f"timestamp,user_id,page\n2025-03-10 12:00:00,u{n},/{n}\n"
    files |= {"empty.log": "", "error.log": "2025/03/10 12:00:00 [error] 7#7: *1 open() failed, client: 192.0.2.1\n"}
    files["notes.txt"] = 'a note with four spaces "and" "six" "quotes"\n'
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    (folder / "later.log.gz").write_bytes(gzip.compress("".join(log_lines[1000:1100]).encode()))
    pl.read_csv(folder / "events-0.csv").with_columns(user_id=pl.lit("u9")).write_parquet(folder / "events.parquet")
    return folder


def test_files_parsed_together_read_as_they_do_alone(folder, monkeypatch):
    opened, read_log = [], trodden.logs.read_log
    monkeypatch.setattr(trodden.logs, "read_log", lambda path, *rest: opened.append(path) or read_log(path, *rest))
    together = trodden.read(folder)
    assert len(opened) < 20
    monkeypatch.setattr(intake, "FEWEST_FILES", 1000)
    alone = trodden.read(folder)
    assert together.account == alone.account
    assert together.events.equals(alone.events)


def test_an_archive_is_known_the_second_time(folder, store, monkeypatch):
    for name in ("empty.log", "error.log", "notes.txt"):
        (folder / name).unlink()
    archive = shutil.make_archive(folder, "gztar", folder.parent, folder.name)
    account = trodden.read(folder).account
    assert trodden.add(store, archive).lines == account.lines - account.dropped["duplicate"]
    monkeypatch.delattr(trodden.logs, "read_log")
    assert trodden.add(store, archive).lines_added == 0
