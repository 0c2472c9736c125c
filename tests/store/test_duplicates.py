import gzip
import random
from itertools import groupby, pairwise

import pytest

import trodden
from tests.lines import line, walk
from tests.store.same import assert_same
from trodden.store.budget import Budget


def moment(text):
    return text[text.index("[") : text.index("]")]


def dealt_into_files(lines, draw):
    """Cut, merge, repeat and reorder. A second's lines stay together, since nothing else could tell their order."""
    seconds = [list(same) for _, same in groupby(sorted(lines, key=moment), moment)]
    borders = [0, *sorted(draw.sample(range(1, len(seconds)), draw.randint(1, 12))), len(seconds)]
    pieces = [seconds[max(0, start - draw.choice([0, 0, 1, 20])) : stop] for start, stop in pairwise(borders)]
    for piece in list(pieces):
        match draw.choice(["leave", "repeat", "thin", "deal", "grow"]):
            case "repeat":
                pieces.append(list(piece))
            case "thin":
                pieces.append([second for second in piece if draw.random() < 0.5])
            case "deal":
                pieces.append(piece[1::2])
                del piece[1::2]
            case "grow":
                pieces.append(piece[: draw.randrange(len(piece))])
    files = [{} for _ in range(draw.randint(2, 10))]
    for piece in pieces:
        draw.choice(files).update({moment(second[0]): second for second in piece})
    for file in filter(None, files):
        held = list(file.values())
        if draw.random() < 0.3:
            draw.shuffle(held)
        yield [text for second in held for text in second]


@pytest.mark.parametrize("seed", range(8))
def test_the_same_lines_in_any_files_and_any_order_give_the_one_shot_result(log_lines, write, store, monkeypatch, seed):
    draw = random.Random(seed)
    lines = [text for text in log_lines[:1500] for _ in range(2 if draw.random() < 0.03 else 1)]
    expected = trodden.read(write("whole.log", lines))
    files = [write(f"{number}.log", own) for number, own in enumerate(dealt_into_files(lines, draw))]
    if seed % 2:
        monkeypatch.setattr(Budget, "of", lambda _: Budget(1000, 500, 700))
    assert_same(trodden.read(*files), expected)
    waiting = draw.sample(files * 2, 2 * len(files))
    while waiting:
        trodden.add(store, *waiting[: (count := draw.randint(1, 4))])
        del waiting[:count]
    assert_same(trodden.read(store), expected)


@pytest.mark.parametrize("seed", range(4))
def test_any_single_lines_in_any_files_count_once(log_lines, write, store, seed):
    draw, lines, files = random.Random(seed), list(dict.fromkeys(log_lines[:600])), [[] for _ in range(5)]
    for text in draw.sample(lines, len(lines)):
        for file in draw.sample(files, draw.choice([1, 1, 1, 2, 5])):
            file.append(text)
    paths = [write(f"{number}.log", own) for number, own in enumerate(files)]
    account = trodden.read(*paths).account
    assert account.lines - account.dropped["duplicate"] == len(lines)
    assert sum(trodden.add(store, path).lines_added for path in paths) == len(lines)


def test_copies_count_once(log_lines, write, tmp_path):
    whole = write("access.log", log_lines)
    (tmp_path / "access.log.1.gz").write_bytes(gzip.compress(whole.read_bytes()))
    cut_short = write("earlier.log", [*log_lines[:900], log_lines[900][:-30]])
    found = trodden.read(cut_short, write("middle.log", log_lines[50:99]), whole, tmp_path / "access.log.1.gz")
    assert found.account.dropped["duplicate"] == 901 + 49 + len(log_lines)
    assert_same(found, trodden.read(whole))


def test_a_half_written_line_gives_way_to_the_whole_one(write, store):
    def row(minute, page):
        return f"2025-03-10 12:{minute:02}:00,ann,{page}\n"

    rows = ["timestamp,user_id,page\n", row(0, "/"), row(1, "/docs"), row(2, "/pricing")]
    trodden.add(store, write("events.csv", [*rows[:3], rows[3][:-5]]))
    trodden.add(store, write("events.csv", rows))
    assert trodden.read(store).to_lists() == [["/", "/docs", "/pricing"]]


def test_a_whole_last_line_without_its_end_is_kept(write, store):
    lines = [line(0, "/a"), line(9, "/b"), line(9, "/c")]
    trodden.add(store, write("1.log", [lines[0], lines[1].rstrip()]))
    assert trodden.add(store, write("2.log", lines[2:])).lines == 3
    assert trodden.add(store, write("3.log", lines)).lines == 3


def test_two_servers_that_happen_to_log_the_same_bytes_stay_two(write, store):
    lines = [line(second, f"/{second}/{n}", f"192.0.2.{second % 200}") for second in range(300) for n in (0, 1)]
    lines[101] = lines[100]
    one, other = write("a.log", lines[::2]), write("b.log", lines[1::2])
    other_again, merged = write("b.log.1", lines[1:-2:2]), write("merged.log", lines)
    assert trodden.read(one, other, other_again).account.dropped["duplicate"] == 299
    assert [trodden.add(store, log).lines for log in (one, other, other_again, merged)] == [300, 600, 600, 600]


def test_a_line_that_the_longest_copy_lacks_counts_once(log_lines, write):
    files = (
        write("a.log", log_lines[:400] + log_lines[401:]),
        write("b.log", log_lines[:900]),
        write("c.log", log_lines[:800]),
    )
    account = trodden.read(*files).account
    assert account.lines - account.dropped["duplicate"] == len(log_lines)


@pytest.mark.parametrize("again", [{"timezone": "Pacific/Auckland"}, {"date_order": "month-first"}])
def test_no_option_makes_a_known_row_new(write, store, again):
    table = write("events.csv", ["timestamp,user_id,page\n", *(f"0{n}/09/2025 12:00,u{n},/\n" for n in range(1, 5))])
    trodden.add(store, table, date_order="day-first")
    assert trodden.add(store, table, **{"date_order": "day-first"} | again).lines_added == 0


def test_one_file_needs_no_fingerprints(write, monkeypatch):
    hashed, pseudonyms = [], trodden.ingest.lines.addresses.Identities.pseudonyms

    def watched(self, texts):
        hashed.append(texts.name)
        return pseudonyms(self, texts)

    monkeypatch.setattr(trodden.ingest.lines.addresses.Identities, "pseudonyms", watched)
    trodden.read(first := write("1.log", walk(["/a"])))
    assert "raw" not in hashed
    trodden.read(first, write("2.log", walk(["/b"])))
    assert "raw" in hashed
