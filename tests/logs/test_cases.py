"""Small, model-written logs, each with the sessions that it should give or the words of its refusal."""

import csv
import json
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "cases"
CASES = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))
FORMS = {"sessions": list, "paths": lambda session: [page for _, page in session], "lengths": len}


@pytest.mark.parametrize("name", CASES)
def test_case(name, run):
    case = CASES[name]
    files = [FOLDER / name / file for file in case["files"]]
    done = run("sessions", *files, *case["args"], "-o", "views.csv", "--json")
    if "refuses" in case:
        message = " ".join(done.stderr.replace(str(FOLDER / name), "").lower().split())
        assert done.returncode == 2
        assert any(words in message for words in case["refuses"]), message
        return

    assert not done.returncode, done.stderr
    summary, sessions, logged = json.loads(done.stdout), defaultdict(list), 0
    with Path("views.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            logged += row.get("inferred") != "true"
            time = datetime.fromisoformat(row["time"]).astimezone(UTC)
            sessions[row["session"]].append([f"{time:%Y-%m-%dT%H:%M:%SZ}", row["page"]])
    form = next(form for form in FORMS if form in case)
    assert sorted(map(FORMS[form], sessions.values())) == sorted(case[form]), case["why"]
    if "matomo" not in name:  # a row of its table holds several views
        assert summary["lines"] == logged + sum(summary["dropped"].values())
    assert summary["lines"] == case.get("lines", summary["lines"])
