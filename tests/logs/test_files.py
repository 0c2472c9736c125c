"""Finding, opening and refusing files."""

import bz2
import gzip
import io
import lzma
import pickle
import sys
import tarfile
import zipfile

import pytest
from xopen import xopen

from tests.lines import line
from trodden.errors import FileError
from trodden.logs import NotALogError, chunks, find_files, open_text, read_log
from trodden.options import ReadOptions

LOG = "".join(line(second, f"/{second}") for second in range(300))
TARGETS = [f"/{second}" for second in range(300)]


def zstd(data):
    with xopen(packed := io.BytesIO(), "wb", format="zst", threads=0) as archive:
        archive.write(data)
    return packed.getvalue()


def targets(path):
    return [
        each for part in read_log(str(path), ReadOptions(), lambda batch: batch.requests["target"]) for each in part
    ]


def test_folders_and_globs(tmp_path):
    for name in ["b.log", "a.log", "old/a.log.1", ".hidden", ".git/config", "odd[1].txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)

    def found(*inputs):
        return [name.removeprefix(f"{tmp_path}/") for name in find_files(inputs)]

    assert found(tmp_path) == ["a.log", "b.log", "odd[1].txt", "old/a.log.1"]
    assert found(f"{tmp_path}/*.log", "-", tmp_path / "odd[1].txt") == ["a.log", "b.log", "-", "odd[1].txt"]
    with pytest.raises(FileError, match=r"c\.log: there is no such file"):
        found(tmp_path / "c.log")
    (tmp_path / "empty").mkdir()
    with pytest.raises(FileError, match="folder is empty"):
        found(tmp_path / "empty")


def test_urls():
    fsspec = pytest.importorskip("fsspec")
    fsspec.filesystem("memory").pipe({"/urls/a.gz": gzip.compress(LOG.encode()), "/urls/.b": b"", "/urls/c/d": b""})
    files = find_files(["memory://urls"])
    assert files == ["memory:///urls/a.gz", "memory:///urls/c/d"]
    assert find_files(["memory://urls/*.gz"]) == files[:1]
    assert targets(files[0]) == TARGETS
    with pytest.raises(FileError, match="no such file"):
        find_files(["memory://nothing"])


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_archives(parse, pack):
    packed = pack(LOG.encode())
    assert parse(packed + packed).requests["target"].to_list() == TARGETS * 2
    with pytest.raises(FileError, match="cut off") as refusal:
        parse(packed[:-9])
    assert not isinstance(refusal.value, NotALogError)
    with pytest.raises(FileError, match=r"input\.log"):
        parse(packed[:200] + bytes(20) + packed[220:])


def test_contents_count_and_names_do_not(tmp_path):
    (path := tmp_path / "unpacked.log.gz").write_text(LOG)
    assert targets(path) == TARGETS


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(LOG.encode()))))
    assert targets("-") == TARGETS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_encodings_and_line_ends(parse, small_chunks, encoding, line_end):
    batch = parse(LOG.replace("/7 ", "/é ").replace("\n", line_end).encode(encoding))
    assert batch.requests["target"].to_list() == [target if target != "/7" else "/é" for target in TARGETS]
    assert batch.skipped.is_empty()


def test_open_text(tmp_path):
    (path := tmp_path / "labels.gz").write_bytes(gzip.compress("é\r\nb\n".encode("utf-16")))
    with open_text(path) as lines:
        assert list(lines) == ["é\n", "b\n"]


def test_progress_ends_at_one(tmp_path, small_chunks):
    (path := tmp_path / "log").write_text(LOG)
    done = list(read_log(str(path), ReadOptions(), lambda batch: batch.done))
    assert done == sorted(done)
    assert done[0] < done[-1] == 1


def test_a_hole_left_by_rotation(parse, small_chunks):
    assert parse(bytes(50_000) + LOG.encode() + bytes(5_000)).requests["target"].to_list() == TARGETS


@pytest.mark.parametrize("before", ["", LOG])
def test_a_long_line_is_one_unreadable_line(parse, small_chunks, monkeypatch, before):
    monkeypatch.setattr(chunks, "LONGEST_LINE", 5_000)
    batch = parse(before + line(0, "/" + "a" * 50_000) + LOG + "b" * 50_000)
    assert batch.requests["target"].to_list() == TARGETS * (2 if before else 1)
    assert batch.skipped["reason"].to_list() == ["unreadable"] * 2


@pytest.mark.parametrize("byte", [b"a", b"\0"])
def test_an_endless_line_is_refused(parse, small_chunks, monkeypatch, byte):
    monkeypatch.setattr(chunks, "LONGEST_SKIP", 100_000)
    with pytest.raises(FileError, match="line of more than"):
        parse(gzip.compress(byte * 200_000))


def test_a_log_that_starts_after_other_programs_lines(parse, small_chunks):
    assert parse("db-1  | checkpoint complete\n" * 300 + LOG).requests["target"].to_list() == TARGETS


@pytest.mark.parametrize(
    ("content", "words", "empty"),
    [
        (b"", "empty", True),
        (gzip.compress(b"", mtime=0), "empty", True),
        (b"\xef\xbb\xbf\n \n", "empty", True),
        (bytes(100), "empty", True),
        (bytes(range(256)) * 9, "binary", False),
        (
            b"[Mon Mar 10 12:00:00.1 2025] [core:error] [pid 7] [client 192.0.2.1:5] File does not exist: /a\n",
            "error log",
            False,
        ),
        (b"x^ marks the spot, or so they say.\nNobody has dug.\n", "not an access log", False),
        (b"Dear all, the site is down\nand we are on it, as ever\n", "not an access log", False),
        (b"2025-03-10 12:00:00 status installed nginx:amd64 1.22\n" * 9, "not an access log", False),
        (b"4242\n", "not an access log", False),
    ],
)
def test_files_without_requests(parse, content, words, empty):
    with pytest.raises(NotALogError, match=words) as refusal:
        parse(content)
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (copy.empty, str(copy)) == (empty, str(refusal.value))


def test_bundles_are_named(parse):
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("access.log", LOG)
    with pytest.raises(FileError, match="ZIP"):
        parse(zipped.getvalue())
    with tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("access.log"))
    with pytest.raises(FileError, match="tar archive"):
        parse(tarred.getvalue())


@pytest.mark.parametrize("good", ["", line(0, "/a") * 5])
def test_an_unknown_format_shows_where_it_stops(parse, good):
    with pytest.raises(FileError) as refusal:
        parse(good + LOG.replace(":12:0", ":12h0"))
    message = str(refusal.value)
    assert not isinstance(refusal.value, NotALogError)
    assert f"Line {good.count(chr(10)) + 1} is:\n  xxx.x.x.x - - [10/Mar" in message
    assert "The closest format, Combined, stops at column 16: it wants the time and finds '10/Mar/2025:12h" in message
    assert "--format" in message


def test_headers_alone_are_a_log_without_requests(parse):
    batch = parse("#Software: IIS\n#Fields: date time cs-uri-stem\n")
    assert (batch.requests.height, batch.lines) == (0, 2)


def test_real_files_read_whole(real_data):
    files = find_files([real_data / "formats", real_data / "logs"])
    assert files
    for path in files:
        batches = list(read_log(path, ReadOptions(), lambda batch: batch))
        assert batches[0].requests.height, path
        assert not any(batch.samples for batch in batches), path
