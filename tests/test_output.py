import numpy as np
import polars as pl
import pytest

from trodden import TroddenError
from trodden.output import write_folder, write_table
from trodden.saved import open_model, save_model

TABLE = pl.DataFrame({"page": ["=1+1", "/a"], "pages": [["@x", "/b"], []], "change": [-1, 2]})


def test_csv_cells_stay_text(tmp_path):
    write_table(TABLE, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == "'=1+1,'@x | /b,-1"


@pytest.mark.parametrize("name", ["t.csv", "t.json", "t.parquet"])
def test_an_earlier_result_is_replaced_and_a_strangers_file_is_not(tmp_path, name):
    write_table(TABLE, path := tmp_path / name)
    write_table(TABLE.head(1), path)
    getattr(pl.DataFrame({"mine": [1]}), f"write_{path.suffix[1:]}")(path)
    theirs = path.read_bytes()
    with pytest.raises(TroddenError, match="left alone"):
        write_table(TABLE, path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (theirs, [path])


def test_a_folder_loses_only_its_own_stale_files(tmp_path):
    write_folder(tmp_path, {"report.html": "one", "old.parquet": TABLE})
    (tmp_path / "notes.txt").write_text("mine")
    write_folder(tmp_path, {"report.html": "two"})
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["notes.txt", "report.html"]
    with pytest.raises(TroddenError, match="left alone"):
        write_folder(tmp_path, {"report.html": "three", "notes.txt": "ours"})
    assert [(tmp_path / name).read_text() for name in ("report.html", "notes.txt")] == ["two", "mine"]


def test_a_failed_write_leaves_the_earlier_results_whole(tmp_path):
    write_folder(tmp_path, {"report.html": "one"})
    with pytest.raises(TroddenError, match="cannot be written"):
        write_folder(tmp_path, {"report.html": "two", "nested.csv": pl.DataFrame({"a": [{"b": 1}]})})
    assert [path.read_text() for path in tmp_path.iterdir() if path.suffix != ".json"] == ["one"]


def test_a_model_of_another_kind_or_a_damaged_one_is_named(tmp_path):
    save_model(path := tmp_path / "m.npz", "toy", {"size": 3}, {"weights": np.arange(3)})
    with open_model(path, "toy") as (facts, arrays):
        assert (facts, arrays["weights"].tolist()) == ({"size": 3}, [0, 1, 2])
    with pytest.raises(TroddenError, match="holds a toy model"), open_model(path, "other"):
        pass
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(TroddenError, match="damaged"), open_model(path, "toy"):
        pass
