"""URL lists as people save them."""

import pytest

from crawlpolicy.policy import limits
from crawlpolicy.policy.errors import PolicyError
from crawlpolicy.policy.loading import load_policy

A, B = "http://example.com/", "https://example.com/b"


@pytest.fixture
def read(tmp_path):
    def read(content, name="urls.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        (tmp_path / "p.yaml").write_text(f"seeds:\n kind: static_list\n params:\n  file: {name}\n")
        return load_policy(str(tmp_path / "p.yaml"))

    return read


@pytest.mark.parametrize("name", ["urls.csv", "urls.txt"])
@pytest.mark.parametrize(
    "content",
    [
        f"{A}\n{B}",
        f"\ufeff{A}\r\n{B}\r\n",
        f"{A}\r\n{B}\r\n".encode("utf-16"),
        f"\n# all pages\n{A}  # home\n\n  # {A}gone\n{B}\n",
        f"  {A} \n\t{B}\xa0\n",
        "HTTP://Example.COM\nexample.com/b\n",
        f"{A}\n{B}\n{A}\n",
        f'"{A}"\n"{B}"\n',
        f"URL\n{A}\n{B}\n",
        f"Pages to warm, May\n\nAddress\n{A}\n{B}\n",
        f"url,title\n{A},Home\n{B},B\n",
        f"Seite;Titel\n{A};Büro\n{B};B\n".encode("cp1252"),
        f"Export;;\n;;\nid;URL;share\n1;{A};1,5\n;;\n2;{B};2,5\n",
        f"sep=;\nid;url\n1;{A}\n2;{B}\n",
        f"1\t{A}\n2\t{B}\n",
        f"{A},\n{B},\n",
        f"{A};Home page\n{B};Page B\n",
        f'title,url\n"Home, sweet\nhome",{A}\nno page yet,\nB, {B}\n',
        f"referrer,url\nhttps://x.com/,{A}\nhttps://y.com/,{B}\n",
        f"#,url\n1,{A}\n2,{B}\n",
        f'"{A}",\n"{B}"\n',
        f'url,note\n{A},"one\n# two\n"\n{B},"three\n"\n',
        f"title,url,note\na\tb,{A},see\tx.com\nb,{B},\n",
        f"title,url\nБюро,{A}\nя,{B}\n".encode("cp1251"),
        pytest.param(f"text,url\n{'x' * 9000},{A}\nb,{B}\n", id="long cell"),
    ],
)
def test_a_list_as_people_save_it_gives_the_clean_lists_urls(read, content, name):
    assert [seed.url for seed in read(content, name).listed] == [A, B]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (f"{B},1\n{B};x=2#top\n", "urls.csv"),
        (f"url\n{B},1\n{B},2\n", "urls.csv"),
        (f"{B},1\n{B},2\n", "urls.txt"),
        (f"{B}?f=a,b.html\n{B}?f=c,d.html\n", "urls.txt"),
    ],
)
def test_a_comma_or_semicolon_inside_a_url_stays(read, content, name):
    assert [seed.url for seed in read(content, name).listed] == content.removeprefix("url").split()


def test_a_space_in_a_files_name_or_a_query_stays(read):
    listed = read(f"{A}price list.pdf\n{A}?q=a b\n").listed
    assert [seed.url for seed in listed] == [f"{A}price%20list.pdf", f"{A}?q=a%20b"]


def test_each_url_knows_its_line(read):
    policy = read(f'title,url\n\n"two\nlines",{A}\n# x\nb,{B}\n')
    assert [seed.at for seed in policy.listed] == ["urls.csv:3", "urls.csv:6"]


def test_the_fingerprint_follows_the_list(read):
    first, same, other = (read(text).source.fingerprint for text in (A, f"url\n{A}", B))
    assert first == same != other


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, r"p.yaml:4: file: .*urls.csv cannot be read: No such file"),
        ("# nothing\n", "p.yaml:4: file: urls.csv lists no URL"),
        (b"PK\x03\x04\x00\x00", "p.yaml:4: .* a spreadsheet as CSV"),
        (f"htp://example.com/\n{B}\n", "urls.csv:1: .* not a web URL"),
        (f"{A}\n/about\nTotal\n", "urls.csv:2: .* no host.*\nurls.csv:3: .* not a URL"),
        (f"{A}\nhttps://me:pw@a.com/\n", "urls.csv:2: a URL must not hold a user name"),
        (f"{A}\n{B} Page B\n", "urls.csv:2: .* has a space; write it as %20"),
        (f"{A}\n{A};{B}\n", "urls.csv:2: .* more than one URL"),
        (f"{A}caf\ufffd\n", "urls.csv:1: .* save the file as UTF-8"),
        (f"title,url\n日本、語,{A}\nb,{B}\n".encode("cp932"), "p.yaml:4: .* save it as UTF-8"),
        pytest.param(
            f"url,text\n{A},{'x' * 200_000}", "urls.csv:2: a cell has over", id="huge cell"
        ),
        (f'["{A}", "{B}"]', "urls.csv is JSON"),
        (f"<urlset><url><loc>{A}</loc></url></urlset>", "urls.csv is XML"),
        (f'{A}\n"{A}","{B}"\n', "urls.csv:2: .* more than one URL"),
        (f"from,to\n{A},{B}\n", "urls.csv:2: several columns hold URLs"),
        (f'url,title\n{A},"Home\n{B},B\n', "urls.csv:2: a quote is not closed"),
    ],
)
def test_a_bad_list_is_reported_by_line(read, content, message):
    with pytest.raises(PolicyError, match=message):
        read(content)


def test_a_list_of_nothing_but_faults_is_not_read_to_its_end(read):
    with pytest.raises(PolicyError) as caught:
        read(f"{A}\n" + "/x\n" * 1000)
    assert len(caught.value.problems) == limits.MAX_URL_LIST_PROBLEMS + 1
