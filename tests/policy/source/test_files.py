"""A file in a documented encoding is read as the text that was saved."""

import pytest

from crawlpolicy.policy.source.files import read_text

WESTERN = [
    "",
    "example.com/é",
    "name: été\n",
    "name: \u2013\n",
    "url;title\nhttps://a.test/?a=%20&b=1;Größe in €\n",
    "# charset=windows-1252\n§",
    "allow: ['^/(©|[^/]+)\\?.*$', '{*.}?$$|||']\n",
    "https://a.test/page\n" * 500 + "https://a.test/café\n",
]
WIDE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"]


def read(folder, data):
    (folder / "file").write_bytes(data)
    return read_text(folder / "file", 100_000)


@pytest.mark.parametrize("encoding", [*WIDE, "cp1252"])
@pytest.mark.parametrize("text", WESTERN, ids=range(len(WESTERN)))
def test_short_and_unprosaic_files_keep_their_text(tmp_path, text, encoding):
    assert read(tmp_path, text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", WIDE)
def test_unicode_files_keep_every_script(tmp_path, encoding):
    text = "https://a.test/корзина/日本語/😀\n"
    assert read(tmp_path, text.encode(encoding)) == text


@pytest.mark.parametrize("data", [b"PK\x03\x04\x00\x00", b"a.test/\x81\x8d"])
def test_bytes_in_no_documented_encoding_are_refused(tmp_path, data):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        read(tmp_path, data)
