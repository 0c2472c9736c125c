from dataclasses import replace
from unittest.mock import patch

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from trodden.logs import REQUEST_SCHEMA, chunks, read_log, text_format
from trodden.options import ReadOptions


def _with_raw(batch):
    return replace(batch, requests=batch.requests.with_columns(batch.raw()), chunk=None)


@pytest.fixture(scope="session")
def parse(tmp_path_factory):
    """Read text or bytes as a file. Gives one batch, with lines numbered through the whole file.

    Small files are matched and large ones split, so every file here is read both ways, which must agree.
    """
    path = tmp_path_factory.mktemp("parse") / "input.log"

    def parse(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        batches = list(read_log(str(path), ReadOptions(**options), _with_raw))
        with patch.object(text_format, "FEWEST_BYTES_TO_SPLIT", 0):
            for matched, split in zip(batches, read_log(str(path), ReadOptions(**options), _with_raw), strict=True):
                assert_frame_equal(matched.requests, split.requests)
                assert_frame_equal(matched.skipped, split.skipped)
        requests, skipped, start = [], [], 0
        for batch in batches:
            assert list(batch.requests.schema.items())[: len(REQUEST_SCHEMA)] == list(REQUEST_SCHEMA.items())
            assert batch.requests["line"].is_sorted()
            assert sorted([*batch.requests["line"], *batch.skipped["line"]]) == list(range(batch.lines))
            requests.append(batch.requests.with_columns(pl.col("line") + start))
            skipped.append(batch.skipped.with_columns(pl.col("line") + start))
            start += batch.lines
        return replace(batches[0], requests=pl.concat(requests), skipped=pl.concat(skipped))

    return parse


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 2_000)
