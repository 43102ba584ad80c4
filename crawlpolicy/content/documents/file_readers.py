"""Reads a PDF or Word file from standard input, and prints it as JSON that holds HTML.

It runs as a process of its own, as the libraries can hang, crash or fill the memory on a bad file.
"""

import json
import re
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from html import escape
from io import BytesIO
from typing import Any

MAX_MEMORY = 1024 * 1024 * 1024
# A line this much shorter than the page's longest ends its paragraph.
_FULL_LINE = 0.75
_LONGEST_TITLE_LINE = 150
# What programs write when the author gave no title.
_NO_TITLE = re.compile(
    r"untitled(?: document)?|(?:word )?document\d*|\(anonymous\)|microsoft \w+ - .*"
    r"|.*\.(?:docx?|pdf|dvi|tex|indd|odt|rtf|qxd)",
    re.IGNORECASE,
)
_PDF_DATE = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)")
# PDFium's marks for a hyphen at the end of a line, and other control characters.
_MARKS = re.compile("[\x00-\x08\x0e-\x1f\xad\ufffe]")
_BULLETS = ("•", "◦", "▪", "- ")


def read_pdf(body: bytes) -> dict[str, Any]:
    import pypdfium2

    pdf = pypdfium2.PdfDocument(body)
    about = pdf.get_metadata_dict()
    parts, pages, first_line = [], [], ""
    for number, page in enumerate(pdf, 1):
        text = _MARKS.sub("", page.get_textpage().get_text_range())
        page.close()
        if lines := [line.strip() for line in text.splitlines() if line.strip()]:
            first_line = first_line or lines[0]
            pages.append(number)
            parts.append(f"<h2>Page {number}</h2>")
            parts += (f"<p>{escape(paragraph)}</p>" for paragraph in _paragraphs(lines))
    day = _PDF_DATE.match(about["ModDate"])
    is_title = len(first_line) <= _LONGEST_TITLE_LINE and any(map(str.isalpha, first_line))
    return {
        "html": "".join(parts),
        "pages": pages,
        "title": _real_title(about["Title"]) or (first_line if is_title else ""),
        "description": about["Subject"],
        "modified": day and "-".join(day.groups()),
    }


def read_docx(body: bytes) -> dict[str, Any]:
    from xml.etree.ElementTree import fromstring
    from zipfile import ZipFile

    import mammoth

    about = {}
    with suppress(KeyError, SyntaxError), ZipFile(BytesIO(body)) as archive:
        for field in fromstring(archive.read("docProps/core.xml")):
            about[field.tag.rpartition("}")[2]] = field.text or ""
    converted = mammoth.convert_to_html(
        BytesIO(body),
        style_map="p[style-name='Title'] => h1:fresh",
        convert_image=mammoth.images.img_element(lambda _: {}),
        external_file_access=False,
    )
    return {
        "html": converted.value,
        "title": _real_title(about.get("title", "")),
        "description": about.get("description"),
        "modified": about.get("modified"),
        "lang": about.get("language"),
    }


def _real_title(title: str) -> str:
    return "" if _NO_TITLE.fullmatch(title.strip()) else title.strip()


def _paragraphs(lines: list[str]) -> Iterator[str]:
    full = max(max(map(len, lines)) * _FULL_LINE, 40)
    start = 0
    for end, line in enumerate(lines, 1):
        if end == len(lines) or len(line) < full or lines[end].startswith(_BULLETS):
            yield " ".join(lines[start:end])
            start = end


def main(kind: str, seconds: str) -> None:
    signal.alarm(int(seconds))  # In case the crawl is killed, and cannot end this process.
    for limit, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_DATA, MAX_MEMORY)):
        with suppress(ValueError, OSError):  # The limit is lower already, or the system has none.
            resource.setrlimit(limit, (most, most))
    try:
        result = {"pdf": read_pdf, "docx": read_docx}[kind](sys.stdin.buffer.read())
    except Exception as error:  # noqa: BLE001 - a bad file can raise anything
        result = {"error": str(error)[:200] or type(error).__name__}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
