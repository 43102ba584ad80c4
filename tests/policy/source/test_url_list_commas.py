"""A comma in a URL that lacks its quotes never cuts the URL short."""

import pytest

from crawlpolicy.policy.errors import SectionError
from crawlpolicy.policy.source.url_lists import read_url_list

URL = "http://example.com/g,h,2.html"


def test_the_last_column_takes_the_rest_of_the_row(tmp_path):
    (path := tmp_path / "top.csv").write_text(f"rank,url\n1,http://example.com/\n2,{URL}\n")
    assert [url for url, _ in read_url_list(path)] == ["http://example.com/", URL]


def test_in_another_column_it_is_an_error_with_the_line(tmp_path):
    (path := tmp_path / "top.csv").write_text(f"url,rank\nhttp://example.com/,1\n{URL},2\n")
    with pytest.raises(SectionError) as caught:
        list(read_url_list(path))
    assert [problem.at for problem in caught.value.problems] == ["top.csv:3"]
