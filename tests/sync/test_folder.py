"""The folder holds whole files only, and what is not a document's is left alone."""

import os
import signal
import subprocess
import sys

import pytest

from crawlpolicy.sync.folder import Folder

URL = "https://e.test/a"
OURS = f'---\nurl: "{URL}"\ntitle: "A"\nhash: "1"\n---\n\nText\n'.encode()


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "documents")


@pytest.mark.parametrize(
    ("present", "was_ours", "allowed"),
    [
        (None, False, True),
        (b"new", False, True),
        (OURS, False, True),
        (b"\xef\xbb\xbf" + OURS.replace(b"\n", b"\r\n"), False, True),
        (b"notes", True, True),
        (b"notes", False, False),
        (OURS.replace(b"/a", b"/ab"), False, False),
        (OURS.replace(b"hash", b"date"), False, False),
        (b"notes\n" + OURS, False, False),
    ],
)
def test_only_a_documents_own_file_may_be_replaced(folder, present, was_ours, allowed):
    if present:
        folder.write("a.md", present)
    assert folder.has("a.md") == bool(present)
    assert folder.may_write("a.md", URL, b"new", was_ours=was_ours) == allowed


@pytest.mark.parametrize("unnamed_files", [True, False])
def test_a_file_is_replaced_only_by_other_bytes(folder, monkeypatch, unnamed_files):
    if not unnamed_files:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    file, usual = folder.root / "x/a.md", folder.root / "usual"
    folder.write("x/a.md", b"one")
    os.utime(file, (1, 1))
    folder.write("x/a.md", b"one")
    assert file.stat().st_mtime == 1

    folder.write("x/a.md", b"two")
    usual.touch()
    assert file.read_bytes() == b"two"
    assert file.stat().st_mode == usual.stat().st_mode
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.skipif(not hasattr(os, "O_TMPFILE"), reason="the system has no unnamed files")
def test_a_death_in_the_middle_of_a_write_leaves_the_old_file_and_no_other(folder):
    folder.write("a.md", b"old")
    dies_after_1000_bytes = (
        "import pathlib, resource, signal, sys; from crawlpolicy.sync.folder import Folder;"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0));"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000));"
        "Folder(pathlib.Path(sys.argv[1])).write('a.md', b'new' * 10000)"
    )
    child = subprocess.run([sys.executable, "-c", dies_after_1000_bytes, folder.root], check=False)

    assert child.returncode == -signal.SIGXFSZ
    assert [file.read_bytes() for file in folder.root.iterdir()] == [b"old"]


@pytest.mark.parametrize("path", ["out/a.md", "out/new/a.md", "link.md", "../outside/a.md"])
def test_nothing_outside_the_root_is_touched(folder, tmp_path, path):
    outside = tmp_path / "outside"
    Folder(outside).write("a.md", OURS)
    folder.root.mkdir()
    (folder.root / "out").symlink_to(outside)
    (folder.root / "link.md").symlink_to(outside / "a.md")

    with pytest.raises(OSError, match="leads out"):
        folder.write(path, b"new")
    with pytest.raises(OSError, match="leads out"):
        folder.remove(path, URL)
    assert [file.read_bytes() for file in outside.iterdir()] == [OURS]


def test_deleting_removes_the_folders_that_it_empties_but_not_the_root(folder):
    folder.write("x/y/a.md", OURS)
    folder.write("x/a.pdf", b"%PDF-")
    folder.remove("x/y/a.md", URL)
    assert [file.name for file in folder.root.rglob("*")] == ["x", "a.pdf"]

    folder.remove("x/a.pdf", URL)
    folder.remove("x/a.pdf", URL)
    assert list(folder.root.iterdir()) == []


def test_markdown_without_our_front_matter_is_deleted_only_if_the_site_served_it(folder):
    folder.write("a.md", b"# Notes")
    folder.remove("a.md", URL)
    folder.remove("a.md", URL, content=b"# Served")
    assert folder.has("a.md")

    folder.remove("a.md", URL, content=b"# Notes")
    assert not folder.has("a.md")
