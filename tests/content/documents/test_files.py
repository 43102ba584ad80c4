"""PDF and Word files as documents, and the metadata of any document."""

import os
from functools import partial

import pytest
from ruamel.yaml import YAML

from crawlpolicy.content.documents import file_readers, files
from crawlpolicy.content.documents.convert import make_document
from tests.support.files import docx, pdf


def document(body, content_type="application/pdf", convert=("pdf", "docx")):
    url = "https://e.test/a"
    return make_document(url, body, content_type, select=(), drop=(), redact=str, convert=convert)


def test_a_pdf_keeps_its_title_and_page_numbers():
    made = document(pdf("Low water\nat <b>six</b>", "", "High water", title="Tide tables"))
    assert (made.title, made.modified) == ("Tide tables", "2024-05-06")
    assert made.anchors == [(2, "Page 1", "page=1"), (2, "Page 3", "page=3")]
    assert made.content.endswith(b"## Page 3\n\nHigh water\n")
    assert b"b>six" in made.content.replace(b"\\", b"")


@pytest.mark.parametrize("lines", [1, 3])
def test_a_blank_line_in_a_pdf_ends_a_paragraph_of_full_lines(lines):
    paragraph = ["The harbour office opens at six and closes at nine in the evening."] * lines
    made = document(pdf("\n\n".join(["\n".join(paragraph)] * 3)))
    assert (
        made.content.decode().split("## Page 1")[1].strip().split("\n\n")
        == [" ".join(paragraph)] * 3
    )


@pytest.mark.parametrize(
    ("body", "title"),
    [
        (pdf("Harbour rules\nNo wake.", title="Microsoft Word - v2.doc"), "Harbour rules"),
        (docx("Moorings", "Book early.", title="Berth guide"), "Berth guide"),
        (docx("Moorings", "Book early."), "Moorings"),
    ],
    ids=["pdf", "docx", "untitled docx"],
)
def test_a_file_has_the_title_that_a_reader_would_give_it(body, title):
    assert document(body, "text/html").title == title


@pytest.mark.parametrize("content_type", ["text/html; charset=utf-8", "text/plain"])
def test_a_pdf_is_a_pdf_under_any_type(content_type):
    made = document(pdf("Tides"), content_type, convert=())
    assert (made.suffix, made.content) == (".pdf", pdf("Tides"))


@pytest.mark.parametrize(
    ("body", "reason"),
    [(docx("a", "b")[:80], "unreadable: damaged"), (pdf(""), "no text: ")],
    ids=["cut short", "scan"],
)
def test_a_file_without_text_says_why(body, reason):
    with pytest.raises(files.NoDocumentError, match=reason):
        document(body)


def test_a_small_word_file_that_unpacks_to_too_much_is_refused():
    with pytest.raises(files.NoDocumentError, match=r"unreadable: .* unpacks to more than 64 MiB"):
        document(docx("Tides", " " * 2**26))


def test_a_reader_that_runs_out_of_memory_says_so(monkeypatch):
    monkeypatch.setattr(file_readers.resource, "setrlimit", lambda *_: None)
    monkeypatch.setattr(file_readers, "read_pdf", lambda _: bytes(2**60))
    monkeypatch.setattr(files, "_read", lambda body, kind: file_readers.read_file(kind, body))
    with pytest.raises(files.NoDocumentError, match="needs more than 1 GiB"):
        document(pdf("Tides"))


def reader_that_runs(command):
    """The shell takes the place of the reader's process, and ignores the reader's arguments."""
    return partial(os.execlp, "sh", "sh", "-c", command)


@pytest.mark.parametrize(
    ("limits", "reason"),
    [
        ({"MAX_FILE_BYTES": 10}, "larger than"),
        ({"MAX_SECONDS": 0.1, "read_file": reader_that_runs("exec sleep 99")}, "not read within"),
        ({"read_file": reader_that_runs("exit 139")}, "crashed with code 139"),
    ],
)
def test_a_reader_that_hangs_or_crashes_costs_only_its_file(monkeypatch, limits, reason):
    for name, value in limits.items():
        monkeypatch.setattr(files, name, value)
    with pytest.raises(files.NoDocumentError, match=reason):
        document(pdf("Tides"))


@pytest.mark.parametrize(
    "head",
    [
        '<html lang="de-AT"><meta name="Description" content=\'Ebbe:\n"Flut"\'>'
        '<meta property="article:modified_time" content="2024-05-06">',
        '<html lang="{{lang}}"><meta property="og:locale" content="de_AT">'
        '<meta property="og:description" content=\'Ebbe: "Flut"\'>'
        '<meta property="og:updated_time" content="0000-00-00">'
        '<script type="application/ld+json">{"dateModified": "2024-05-06"}</script>',
    ],
)
def test_the_front_matter_has_what_the_page_says_about_itself(head):
    made = document(f'{head}<link rel="canonical" href="/b"><p>Text'.encode(), "text/html")
    fields = YAML(typ="safe").load(made.content.split(b"---\n")[1])
    assert (fields["lang"], fields["modified"]) == ("de-AT", "2024-05-06")
    assert (fields["description"], made.canonical) == ('Ebbe: "Flut"', "https://e.test/b")
