import json
import re

import pytest

import trodden


@pytest.fixture
def read(tmp_path):
    """Read CSV text, or records as JSON Lines. `@5` is five minutes into the 14th of March."""

    def read(*tables, **options):
        paths = [tmp_path / f"table-{number}" for number in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            text = table if isinstance(table, str) else "\n".join(map(json.dumps, table))
            path.write_text(re.sub(r"(?<!\w)@(\d+)", lambda at: str(1741910400 + 60 * int(at[1])), text), "utf-8")
        return trodden.read(*paths, **options)

    return read
