import os
import re
import subprocess
import sys
from pathlib import Path

import trodden
from tests.store.same import assert_same


def test_results_do_not_depend_on_the_number_of_threads(log_lines, write, tmp_path):
    halves = write("1.log", log_lines[:2000]), write("2.log", log_lines[2000:])
    results = []
    for threads in "1", "7":
        store, saved = tmp_path / f"store-{threads}", tmp_path / f"{threads}.parquet"
        script = "import sys, trodden as t; t.add(*sys.argv[2:]); t.write_sessions(t.read(sys.argv[2]), sys.argv[1])"
        environment = os.environ | {"POLARS_MAX_THREADS": threads}
        subprocess.run([sys.executable, "-c", script, saved, store, *halves], env=environment, check=True)
        results.append(trodden.read(saved))
    for found in results:
        assert_same(found, trodden.read(*halves))


def test_no_query_calls_back_into_python():
    """Polars keeps the GIL while it pickles on its pool, as Dask has it do. A pool that awaits the GIL then hangs."""
    callback = re.compile(r"\.map_(?:batches|elements|groups|rows)\(|\.rolling_map\(|\bpl\.(?:fold|reduce|defer)\(")
    sources = {path: path.read_text(encoding="utf-8") for path in Path(trodden.__file__).parent.rglob("*.py")}
    assert len(sources) > 100
    assert [path.name for path, source in sources.items() if callback.search(source)] == []
