"""`make bench` goes on past what is missing or broken."""

import pytest

from benchmarks import harness, new_pages
from benchmarks.__main__ import main


def test_missing_data_is_a_skip(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(harness, "REAL_DATA", tmp_path)
    main(["new_pages"])
    assert f"skipped: {tmp_path} has no sessions/wikispeedia.txt.gz. Set TRODDEN_DATA" in capsys.readouterr().out


def test_a_failed_command_is_shown_and_stops_no_other_benchmark(monkeypatch, capsys):
    monkeypatch.setattr(new_pages, "run", lambda: [harness.trodden("no-such-command")])
    with pytest.raises(SystemExit, match="failed: new_pages, new_pages"):
        main(["new_pages", "new_pages"])
    assert "No such command" in capsys.readouterr().err
