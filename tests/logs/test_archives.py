"""ZIP and tar archives read as folders."""

import gzip
import io
import tarfile
import zipfile

import pytest

from tests.lines import line
from trodden.errors import FileError
from trodden.logs import archives, find_logs, read_log
from trodden.options import ReadOptions

A, B = line(0, "/a").encode(), line(9, "/b").encode()
MEMBERS = {"logs/a.log": A, "logs/.hidden": b"x", "__MACOSX/logs/a.log": b"x", "logs/é.log.gz": gzip.compress(B)}
KINDS = ["zip", "tar", "gz", "bz2", "xz"]


def packed(folder, kind, members):
    path = folder / "download"
    if kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, f"w:{kind.removeprefix('tar')}") as archive:
        link = tarfile.TarInfo("link.log")
        link.type, link.linkname = tarfile.SYMTYPE, "elsewhere.log"
        archive.addfile(link)
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def targets(paths, **more):
    return [
        batch.requests["target"][0] for path in paths for batch in read_log(path, ReadOptions(), lambda b: b, **more)
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_members_are_read_in_any_order(tmp_path, kind):
    path = packed(tmp_path, kind, MEMBERS)
    found = find_logs([tmp_path])
    assert found == [f"{path}::logs/a.log", f"{path}::logs/é.log.gz"]
    assert targets(found + found[::-1]) == ["/a", "/b", "/b", "/a"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_remote_archive(tmp_path):
    pytest.importorskip("fsspec").filesystem("memory").pipe("/logs.zip", packed(tmp_path, "zip", MEMBERS).read_bytes())
    assert targets(find_logs(["memory://logs.zip"])) == ["/a", "/b"]


@pytest.mark.parametrize("kind", ["zip", "gz"])
def test_limits(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(archives, "ALWAYS_UNPACKED", 1_000)
    with pytest.raises(FileError, match="500 times its size"):
        find_logs([packed(tmp_path, kind, {"a.log": bytes(2_000_000)})])
    monkeypatch.setattr(archives, "MOST_MEMBERS", 3)
    with pytest.raises(FileError, match="too many files"):
        find_logs([packed(tmp_path, kind, MEMBERS)])


@pytest.mark.parametrize("kind", ["zip", "tar", "gz"])
def test_a_cut_off_archive_is_refused(tmp_path, kind):
    path = packed(tmp_path, kind, {"a.log": "".join(line(second, f"/{second}") for second in range(9_000)).encode()})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FileError, match="download"):
        targets(find_logs([path]))


def test_an_archive_in_an_archive_is_refused(tmp_path):
    path = packed(tmp_path, "zip", {"inner.tar": packed(tmp_path, "tar", MEMBERS).read_bytes()})
    with pytest.raises(FileError, match=r"inner\.tar: a ZIP or tar archive"):
        targets(find_logs([path]))


def test_a_workbook_stays_whole(tmp_path):
    path = packed(tmp_path, "zip", {"[Content_Types].xml": b"", "xl/workbook.xml": b""})
    assert find_logs([path]) == [str(path)]


def test_content_in_place_of_a_file():
    assert targets(["no such file"], content=gzip.compress(A)) == ["/a"]


def test_a_last_line_without_its_end_is_unfinished(parse):
    assert [parse(text).unfinished for text in (A + B, A + B.strip(), A + B[:40])] == [False, True, False]
