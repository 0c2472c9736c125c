"""`trodden sessions` on each tool's export of one shop, beside the time that Polars takes only to load the file."""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import Row, process, trodden
from tests.exports.shapes import SHAPES, shop

PEOPLE = 100_000
SLOW_TO_WRITE = ("Workbook", "GA4, CSV of JSON cells", "GA4, JSON array", "PostHog, API")
LOADERS = {
    b"PAR1": "read_parquet(path)",
    b"PK": "read_excel(path)",
    b'{"': "read_ndjson(path, infer_schema_length=10_000)",
    b"[\n": "read_json(path, infer_schema_length=10_000)",
    b"{\n": "read_json(path, infer_schema_length=10_000)",
    b"\xff\xfe": "read_csv(path, infer_schema=False, encoding='utf-16')",
}


def run():
    events = shop(PEOPLE)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export")
        for name, shape in SHAPES.items():
            rows = events.head(events.height // 10) if name in SLOW_TO_WRITE else events
            shape.write(rows, path)
            with path.open("rb") as file:
                start = file.read(4)
            separator = "\t" if name.endswith("TSV") else ","
            usual = f"read_csv(path, infer_schema=False, separator={separator!r})"
            loader = next((call for magic, call in LOADERS.items() if start.startswith(magic)), usual)
            loading = process(sys.executable, "-c", f"import polars; path = {str(path)!r}; polars.{loader}")
            given = f"{name}: {rows.height:,} events, {path.stat().st_size / 1e6:.0f} MB"
            yield Row("sessions", given, trodden("sessions", path), "Polars, loading only", loading)
