import json

import polars as pl
import pytest

import trodden
from tests.lines import line, walk
from tests.store.same import assert_same
from trodden import write_sessions


def test_saved_sessions_open_whole(log_lines, write, tmp_path):
    sessions = trodden.read(
        write("access.log", [*log_lines, line(0, "/?utm_source==1%2B1", referrer="https://bing.com/")])
    )
    for name in ("views.parquet", "views.csv"):
        write_sessions(sessions, tmp_path / name)
    assert_same(trodden.read(tmp_path / "views.parquet"), sessions)
    assert trodden.read(tmp_path / "views.csv").views.equals(sessions.views)
    assert ",'=1+1," in (tmp_path / "views.csv").read_text()


def test_saved_views_still_read_after_a_spreadsheet(write, tmp_path):
    write_sessions(trodden.read(write("access.log", walk(["/a/1", "/b"])), group="/a/*=/a"), path := tmp_path / "v.csv")
    views = pl.read_csv(path)
    for edited, separator in (views, ";"), (views.with_columns(note=1), ","), (views.cast({"session": float}), ","):
        edited.write_csv(path, separator=separator)
        assert trodden.read(path).to_lists() == [["/a", "/b"]]


def test_several_saved_files_are_joined(write, tmp_path):
    for name, start in (("b", 9000), ("a", 0)):
        write_sessions(
            trodden.read(write("x.log", walk([f"/{name}", "/z"], start=start))), tmp_path / f"{name}.parquet"
        )
    joined = trodden.read(*(tmp_path / f"{name}.parquet" for name in "bab"))
    assert (joined.to_lists(), joined.summary()["visitors"]) == ([["/a", "/z"], ["/b", "/z"]], 2)


def test_saved_sessions_refuse_what_they_cannot_do(write, tmp_path):
    log, saved = write("access.log", walk(["/a"])), tmp_path / "views.parquet"
    write_sessions(trodden.read(log), saved)
    with pytest.raises(trodden.TroddenError, match="--keep-param needs"):
        trodden.read(saved, keep_param="x")
    with pytest.raises(trodden.TroddenError, match="cannot be mixed"):
        trodden.read(saved, log)
    pl.DataFrame().write_parquet(
        newer := tmp_path / "new.parquet", metadata={"trodden": "sessions", "trodden.version": "99"}
    )
    with pytest.raises(trodden.TroddenError, match="newer Trodden"):
        trodden.read(newer)
    saved.write_bytes(saved.read_bytes()[:-20])
    with pytest.raises(trodden.TroddenError, match="damaged or cut off"):
        trodden.read(saved)


def test_saved_views_with_old_mac_line_ends_still_read(write, tmp_path):
    write_sessions(trodden.read(write("access.log", walk(["/a", "/b"]))), path := tmp_path / "views.csv")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r"))
    assert trodden.read(path).to_lists() == [["/a", "/b"]]


def test_saved_views_are_known_with_other_columns_in_any_order(write, tmp_path):
    sessions = trodden.read(write("access.log", walk(["/a", "/b"])))
    write_sessions(sessions, path := tmp_path / "views.csv")
    views = pl.read_csv(path, infer_schema=False).drop("bytes").with_columns(team=pl.lit("007"))
    views.select(reversed(views.columns)).reverse().write_csv(path, include_bom=True, quote_style="non_numeric")
    found = trodden.read(path, where="team=007")
    assert found.views.drop("bytes", "team").equals(sessions.views.drop("bytes"))


def test_sessions_from_a_release_with_more_fields_open(write, tmp_path):
    sessions = trodden.read(write("access.log", [*walk(["/a", "/b"]), line(5, "/", agent="curl/8.0")]))
    write_sessions(sessions, path := tmp_path / "views.parquet")
    metadata = {name: text for name, text in pl.read_parquet_metadata(path).items() if name.startswith("trodden")}
    account = json.loads(metadata["trodden.account"])
    account |= {"weather": "fine", "bots": [bot | {"manners": "good"} for bot in account["bots"]]}
    later = pl.read_parquet(path).with_columns(mood=pl.lit("calm"))
    later.write_parquet(
        newer := tmp_path / "newer.parquet", metadata=metadata | {"trodden.account": json.dumps(account)}
    )
    found = trodden.read(newer)
    assert (found.account, found.views["mood"].to_list()) == (sessions.account, ["calm", "calm"])


def test_an_exports_own_ids_are_in_no_file(write, store, tmp_path):
    rows = [f"2025-03-10 12:0{n}:00,ann-4711,visit-0815,/{n},gold\n" for n in range(3)]
    table = write("events.csv", ["timestamp,user_id,session_id,page,plan\n", *rows])
    trodden.add(store, table)
    for name in ("views.parquet", "views.csv"):
        write_sessions(trodden.read(table), tmp_path / name)
    texts = [pl.read_parquet(path).write_csv() for path in tmp_path.rglob("*.parquet")]
    for text in [*texts, (tmp_path / "views.csv").read_text()]:
        assert "ann-4711" not in text
        assert "visit-0815" not in text
